// SPDX-License-Identifier: LGPL-2.1-or-later
// MediaPipe's detectors of faces, palms and bodies. Each anchor has a logit, and a box and
// keypoints in pixels from the anchor's centre. Boxes that overlap are averaged.
#include <utility>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

/// The anchors of each of MediaPipe's models. The number of rows tells them apart.
const std::vector<std::vector<AnchorLevel>>& blaze_layouts() {
  const auto level = [](int stride, int anchors) { return cell_levels({stride}, anchors)[0]; };
  static const std::vector<std::vector<AnchorLevel>> layouts{
      {level(8, 2), level(16, 6)},
      {level(16, 2), level(32, 6)},
      {level(8, 2), level(16, 2), level(32, 6)},
      {level(4, 1)}};
  return layouts;
}

/// Replaces an object's box and keypoints with the mean of the candidates that overlap it, by
/// score. `taken` marks those that a better object has used.
void blend(const Detections& detections, const std::function<Box(Anchor)>& box_of,
           const std::function<Point(Anchor, int)>& point_of, float overlap,
           std::vector<bool>& taken, Object& object) {
  const Box best = std::exchange(object.box, {});
  float total = 0;
  for (size_t i = 0; i < taken.size(); ++i) {
    const Anchor anchor = detections.anchors()[i];
    const Box box = taken[i] ? Box() : box_of(anchor);
    if (taken[i] || !(iou(box, best) > overlap)) continue;
    taken[i] = true;
    const float share = detections.scores()[i] / (total += detections.scores()[i]);
    for (const auto field : {&Box::x, &Box::y, &Box::width, &Box::height})
      object.box.*field += share * (box.*field - object.box.*field);
    for (int k = 0; Point & point : object.landmarks) {
      const Point own = point_of(anchor, k++);
      point = {point.x + share * (own.x - point.x), point.y + share * (own.y - point.y)};
    }
  }
  if (!(total > 0) || !object.box.finite()) object.box = best;
}

std::optional<Decoded> decode_blaze(const DecoderInput& input,
                                    const std::vector<AnchorLevel>& levels) {
  const Anchors anchors(input.size, levels);
  const int rows = anchors.count();
  const std::optional<TensorReader> scores = input.table(rows, 1);
  if (input.tensors.size() != 2 || !scores) return std::nullopt;
  const Tensor& other = input.tensors[input.tensors[0].data == scores->data() ? 1 : 0];
  const auto columns = static_cast<int>(other.info.elements() / rows);
  const auto values = TensorReader::shaped(other, {1, rows, columns});
  if (!values || columns < 4 || columns % 2 != 0) return std::nullopt;

  Detections detections(input.spec, 0.5F);
  detections.offer_table(*scores, /*logits=*/true);
  const auto from_centre = [&](Anchor anchor, int column) {
    const Point centre = anchors.at(anchor.index).centre;
    return Point{centre.x + (*values)(0, anchor.index, column),
                 centre.y + (*values)(0, anchor.index, column + 1)};
  };
  const auto box_of = [&](Anchor anchor) {
    return Box::around(from_centre(anchor, 0), (*values)(0, anchor.index, 2),
                       (*values)(0, anchor.index, 3));
  };
  std::vector<bool> taken;
  return detections.resolve(box_of, [&](Anchor, Object& object) {
    object.label = input.label(0, "face");
    object.landmarks.resize(columns / 2 - 2);
    taken.resize(detections.anchors().size());
    blend(
        detections, box_of, [&](Anchor anchor, int k) { return from_centre(anchor, 4 + 2 * k); },
        std::min(input.spec.nms_threshold, 0.99F), taken, object);
  });
}

Decoded decode_blazeface(const DecoderInput& input) {
  const auto& given = input.spec.anchors;
  for (const auto& levels : given.empty() ? std::span(blaze_layouts()) : std::span(&given, 1)) {
    if (auto decoded = decode_blaze(input, levels)) return std::move(*decoded);
  }
  input.mismatch(
      "Nx1 logits and Nx(4 + 2 x keypoints), with a row for each of MediaPipe's anchors");
}

const bool blazeface_added = register_decoder({
    .name = "blazeface",
    .description =
        "N×1 logits and N×(4 + 2 × keypoints), for MediaPipe's detectors of faces, palms "
        "and bodies. Boxes that overlap are averaged. The threshold is 0.5.",
    .keys = {"anchors"},
    .fit = [](const DecoderInput& /*input*/) { return 90; },
    .variants =
        [](const DecoderInput& input) {
          const int64_t columns =
              (input.tensors[0].info.elements() + input.tensors.back().info.elements()) /
                  std::max<int64_t>(input.smallest_size(), 1) -
              1;
          // A face has six keypoints, a palm seven and a body four.
          return combined({"nms-threshold: 0.3\n"}, {columns == 18   ? "labels: [palm]\n"
                                                     : columns == 12 ? "labels: [person]\n"
                                                                     : ""});
        },
    .decode = decode_blazeface,
    .labels = single_label("face"),
    .default_input = [](const DecoderInput& /*input*/) { return centred_input(Fit::letterbox); },
});

}  // namespace
}  // namespace npu
