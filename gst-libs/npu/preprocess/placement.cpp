// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/placement.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// The eyes, nose and mouth corners of ArcFace's 112x112 crop, which most face embedders share.
constexpr std::array<Point, 5> face_template{{{38.2946F, 51.6963F},
                                              {73.5318F, 51.5014F},
                                              {56.0252F, 71.7366F},
                                              {41.5493F, 92.3655F},
                                              {70.7299F, 92.2041F}}};

std::optional<Affine> alignment(const InputSpec& input, const std::vector<Point>& landmarks) {
  std::vector<Point> targets = input.points;
  if (targets.empty()) {
    const Affine stretch = Affine::scaling(input.size.width / 112.0, input.size.height / 112.0);
    for (const Point point : face_template) targets.push_back(stretch(point));
  }
  std::vector<Point> chosen = input.landmarks.empty() ? landmarks : std::vector<Point>();
  for (const size_t index : input.landmarks) {
    if (index < landmarks.size()) chosen.push_back(landmarks[index]);
  }
  // Fit the landmarks to the template, as in training. Fitting the other way gives a different
  // result.
  const std::optional<Affine> to_input = Affine::similarity(chosen, targets);
  if (!to_input) return std::nullopt;
  return to_input->inverse();
}

Placement onto(const Rect& content, const Box& box, Size input) {
  return {Affine::between(Box::of(content), box), content, input};
}

/// The smallest input that holds `content`. Crops of objects come in all proportions, and a runtime
/// prepares itself for each size, so their sizes go in steps of a quarter of the largest.
Size reshaped(Size largest, Size content, bool of_object) {
  constexpr int least = InputSpec::size_step;
  const auto side = [&](int limit, int length) {
    const int step = of_object ? ((limit + 3) / 4 + least - 1) / least * least : least;
    return std::min(limit, (length + step - 1) / step * step);
  };
  return {side(largest.width, content.width), side(largest.height, content.height)};
}

Box with_surroundings(const Box& box, float factor, Size frame) {
  const Box limit = Box::of(frame);
  factor = std::min({factor, limit.width / box.width, limit.height / box.height});
  Box wide = Box::around(box.centre(), box.width * factor, box.height * factor);
  wide.x = std::max(0.F, std::min(wide.x, limit.width - wide.width));
  wide.y = std::max(0.F, std::min(wide.y, limit.height - wide.height));
  return wide;
}

Placement place_unmirrored(const InputSpec& input, const Region& region) {
  const Box box = input.context > 1 && !region.frame.empty()
                      ? with_surroundings(region.box, input.context, region.frame)
                      : region.box;
  const Rect whole = Rect::of(input.size);
  const Box sides = Box::of(input.size);
  // Frame pixels per input pixel.
  const float tight = std::min(box.width / sides.width, box.height / sides.height);
  float loose = std::max(box.width / sides.width, box.height / sides.height);
  if (input.short_side > 0)
    loose = std::max(loose, std::min(box.width, box.height) / static_cast<float>(input.short_side));
  if (input.long_side > 0)
    loose = std::max(loose, std::max(box.width, box.height) / static_cast<float>(input.long_side));
  const auto centred = [&](float step) {
    return onto(whole, Box::around(box.centre(), sides.width * step, sides.height * step),
                input.size);
  };

  switch (input.fit) {
    case Fit::stretch: return onto(whole, box, input.size);
    case Fit::enclose: return centred(loose);
    case Fit::center_crop: return centred(tight * input.crop_fraction);
    case Fit::align: {
      const std::optional<Affine> aligned = alignment(input, region.landmarks);
      return aligned ? Placement{*aligned, whole, input.size} : centred(loose);
    }
    case Fit::letterbox:
    case Fit::letterbox_corner: break;
  }
  Rect content{0, 0, std::max(1, static_cast<int>(std::lround(box.width / loose))),
               std::max(1, static_cast<int>(std::lround(box.height / loose)))};
  const Size size =
      input.reshape ? reshaped(input.size, content.size(), region.object.has_value()) : input.size;
  if (input.fit == Fit::letterbox) {
    content.x = (size.width - content.width) / 2;
    content.y = (size.height - content.height) / 2;
  }
  return onto(content, box, size);
}

}  // namespace

Placement place(const InputSpec& input, const Region& region) {
  Placement placement = place_unmirrored(input, region);
  if (region.mirrored) {
    const double twice_middle = 2 * placement.content.x + placement.content.width;
    placement.to_frame = Affine{-1, 0, twice_middle, 0, 1, 0}.then(placement.to_frame);
  }
  return placement;
}

}  // namespace npu
