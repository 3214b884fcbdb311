// SPDX-License-Identifier: LGPL-2.1-or-later
// Differentiable Binarization, as in PaddleOCR: a map of the probability that a pixel lies in the
// shrunken middle of a line of text. Each blob's rectangle is grown back to the whole line.
#include <algorithm>
#include <numbers>

#include "npu/decode/registry.h"
#include "npu/image/blobs.h"

namespace npu {
namespace {

std::vector<PixelRun> runs_of_text(const TensorReader& map, float least, bool& invalid) {
  std::vector<TensorReader::Cell> cells = map.cells_at_least(least);
  const auto place = [](const TensorReader::Cell& cell) {
    return std::pair(cell.row, cell.column);
  };
  if (!std::ranges::is_sorted(cells, {}, place)) std::ranges::sort(cells, {}, place);
  std::vector<PixelRun> runs;
  for (const auto& [y, x, value] : cells) {
    invalid |= !std::isfinite(value);
    if (runs.empty() || runs.back().y != y || runs.back().end != x) runs.push_back({y, x, x});
    ++runs.back().end;
  }
  return runs;
}

/// The mean over the pixels whose centres are in the rectangle, or on its edge.
float mean_within(const TensorReader& map, const Quad& rectangle, bool logits) {
  const Rect rows = rectangle.bounds().pixels_in({map.shape()[2], map.shape()[1]});
  double sum = 0, count = 0;
  for (int y = rows.y; y < rows.bottom(); ++y) {
    const float middle = static_cast<float>(y) + 0.5F;
    float left = INFINITY, right = -INFINITY;
    for (Point from = rectangle.corners.back(); const Point to : rectangle.corners) {
      if (std::abs(to.y - from.y) > 0.01F && middle > std::min(from.y, to.y) - 0.01F &&
          middle < std::max(from.y, to.y) + 0.01F) {
        const float along = std::clamp((middle - from.y) / (to.y - from.y), 0.F, 1.F);
        left = std::min(left, std::lerp(from.x, to.x, along));
        right = std::max(right, std::lerp(from.x, to.x, along));
      }
      from = to;
    }
    if (left > right) continue;
    const int end = std::min(rows.right(), static_cast<int>(right) + 1);
    for (int x = std::max(rows.x, static_cast<int>(left)); x < end; ++x, ++count)
      sum += logits ? sigmoid(map(0, y, x)) : map(0, y, x);
  }
  return static_cast<float>(sum / std::max(count, 1.0));
}

Decoded decode_db(const DecoderInput& input) {
  constexpr float min_side = 3;
  const DecoderSpec& spec = input.spec;
  const char* expected = "a map of one channel";
  const TensorReader map = input.finest_map(expected);
  if (map.shape()[0] != 1) input.mismatch(expected);
  const bool logits = input.holds_logits(map, 0);
  const Affine to_input =
      Affine::between(Box::of(Size{map.shape()[2], map.shape()[1]}), Box::of(input.size));

  Decoded decoded;
  const float least = logits ? logit(spec.pixel_threshold) : spec.pixel_threshold;
  const std::vector<PixelRun> runs = runs_of_text(map, least, decoded.invalid);
  if (decoded.invalid) return decoded;
  for (const std::vector<PixelRun>& blob : connected_runs(runs)) {
    const Quad middle = least_rectangle(blob);
    const float width = middle.width(), height = middle.height();
    if (std::min(width, height) < min_side - 0.01F) continue;
    const float score = mean_within(map, middle, logits);
    if (!(score >= spec.threshold.value_or(0.5F))) continue;
    const float growth = spec.expansion * width * height / (width + height);
    const Quad line =
        Quad::turned(Box::around(middle.bounds().centre(), width + growth, height + growth),
                     middle.angle() * std::numbers::pi_v<float> / 180)
            .moved(to_input);
    decoded.objects.push_back(
        {.label = input.label(0, "text"), .score = score, .box = line.bounds(), .corners = line});
  }
  std::vector<Object>& lines = decoded.objects;
  if (const int limit = spec.top_k.value_or(1000); limit > 0 && std::ssize(lines) > limit) {
    std::ranges::stable_sort(lines, std::greater(), &Object::score);
    lines.resize(limit);
    std::ranges::stable_sort(lines, {}, [](const Object& line) { return line.box.y; });
    decoded.truncated = true;
  }
  return decoded;
}

/// The map has the shape of any segmentation's, so only what it shows tells them apart.
int db_fit(const DecoderInput& input) {
  const TensorReader map = input.finest_map("");
  if (map.holds_integers() || Size{map.shape()[2], map.shape()[1]} != input.size) return 0;
  const std::vector<Object> found = decode_db(input).objects;
  const auto lines = std::ranges::count_if(found, [&](const Object& object) {
    const float height = object.corners->height();
    return object.corners->width() > 1.5F * height && height < 0.25F * Box::of(input.size).height;
  });
  return found.empty() ? 10 : 2 * lines > std::ssize(found) ? 60 : 1;
}

const bool db_added = register_decoder({
    .name = "db",
    .description = "A map of the probability of text, as PaddleOCR's detectors give. Each line "
                   "becomes an object with corners, from the top down. The threshold for a line's "
                   "mean is 0.5, and `top-k` is 1000.",
    .keys = {"activation", "expansion", "pixel-threshold"},
    .fit = db_fit,
    .decode = decode_db,
    .labels = single_label("text"),
    .default_input =
        [](const DecoderInput& /*input*/) {
          InputSpec spec = centred_input(Fit::letterbox);
          spec.format = PixelFormat::bgr;
          return spec;
        },
});

}  // namespace
}  // namespace npu
