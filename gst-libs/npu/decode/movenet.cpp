// SPDX-License-Identifier: LGPL-2.1-or-later
// MoveNet. Each of COCO's 17 keypoints is a y, an x and a score, in fractions of the input.
#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

constexpr int movenet_points = 17, movenet_values = 3 * movenet_points;

Decoded decode_movenet(const DecoderInput& input) {
  const std::optional<TensorReader> table = input.table(movenet_points, 3);
  if (!table) input.mismatch("1x1x17x3");
  if (!all_finite(table->values())) return {.invalid = true};
  const Point unit = input.unit(Units::fractions);
  std::vector<Keypoint> points;
  for (int i = 0; i < movenet_points; ++i) {
    const auto [y, x, score] = table->row<3>(0, i);
    points.push_back({{x * unit.x, y * unit.y}, score});
  }
  return {.attribute = std::move(points)};
}

Decoded decode_movenet_multipose(const DecoderInput& input) {
  const std::optional<TensorReader> table = input.table(6, movenet_values + 5);
  if (!table) input.mismatch("1x6x56");
  Detections detections(input.spec, 0.2F);
  detections.keep_overlaps();
  for (int row = 0; row < table->shape()[1]; ++row)
    detections.offer((*table)(0, row, movenet_values + 4), {0, row});
  const Point unit = input.unit(Units::fractions);
  return detections.resolve(
      [&](Anchor anchor) {
        const auto at = [&](int i) { return (*table)(0, anchor.index, movenet_values + i); };
        return box_from_corners({at(1), at(0), at(3), at(2)}, unit);
      },
      [&](Anchor anchor, Object& person) {
        person.label = input.label(0, "person");
        const auto x_then_y = [&](int i) {
          return (*table)(0, anchor.index, i % 3 == 2 ? i : i + 1 - 2 * (i % 3));
        };
        add_keypoints({movenet_points, 3}, unit, x_then_y, person);
      });
}

InputSpec movenet_input(const DecoderInput& /*input*/) { return {.fit = Fit::letterbox}; }

const bool movenet_added = register_decoder({
    .name = "movenet",
    .output_kind = Decoder::OutputKind::attribute,
    .description = "17×3: the keypoints of one person.",
    .fit = [](const DecoderInput& /*input*/) { return 90; },
    .decode = decode_movenet,
    .default_input = movenet_input,
});

const bool movenet_multipose_added = register_decoder({
    .name = "movenet-multipose",
    .description = "6×56: the keypoints and boxes of up to six people. The threshold is 0.2.",
    .fit = [](const DecoderInput& /*input*/) { return 90; },
    .decode = decode_movenet_multipose,
    .labels = single_label("person"),
    .default_input = movenet_input,
});

}  // namespace
}  // namespace npu
