// SPDX-License-Identifier: LGPL-2.1-or-later
// YuNet has no anchors: per stride, four tables with a row for each cell.
#include <cmath>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

using Anchor = Detections::Anchor;

Decoded decode_yunet(const DecoderInput& input) {
  static const std::vector<AnchorLevel> levels = cell_levels({8, 16, 32});
  const Anchors anchors(input.size, levels, 0);
  Detections detections(input.spec, 0.6F);
  std::vector<TensorReader> boxes, landmarks;
  for (int level = 0; level < 3; ++level) {
    const int cells = anchors.count(level);
    const auto scores = input.tables(cells, 1);
    const auto box = input.tables(cells, 4);
    const auto points = input.tables(cells, 10);
    if (scores.size() != 2 || box.size() != 1 || points.size() != 1) {
      input.mismatch(fmt::format("two of 1x{0}x1, 1x{0}x4 and 1x{0}x10 at stride {1}, and so on",
                                 cells, levels[level].stride));
    }
    boxes.push_back(box[0]);
    landmarks.push_back(points[0]);
    // The geometric mean of class and objectness, as OpenCV scores it; their order does not matter.
    for (const auto& cell :
         scores[0].cells_at_least(detections.threshold() * detections.threshold())) {
      const float product = cell.value * scores[1](0, cell.row, 0);
      detections.offer(std::sqrt(std::max(product, 0.F)), {level, cell.row});
    }
  }

  const auto point_at = [&](const TensorReader& table, Anchor anchor, int column) {
    return anchors.at(anchor.level, anchor.index)
        .moved(table(0, anchor.index, column), table(0, anchor.index, column + 1));
  };
  return detections.resolve(
      [&](Anchor anchor) {
        const TensorReader& table = boxes[anchor.level];
        const float stride = anchors.step(anchor.level).x;
        return Box::around(point_at(table, anchor, 0), stride * std::exp(table(0, anchor.index, 2)),
                           stride * std::exp(table(0, anchor.index, 3)));
      },
      [&](Anchor anchor, Object& face) {
        face.label = input.label(0, "face");
        for (int column = 0; column < 10; column += 2) {
          face.landmarks.push_back(point_at(landmarks[anchor.level], anchor, column));
        }
      });
}

const bool yunet_added = register_decoder({
    .name = "yunet",
    .description = "N×1 twice, N×4 and N×10 at strides 8, 16 and 32. The score is the geometric "
                   "mean of the first two. The threshold is 0.6.",
    .fit = [](const DecoderInput& /*input*/) { return 95; },
    .decode = decode_yunet,
    .labels = face_label,
    .default_input =
        [](const DecoderInput& /*input*/) {
          return InputSpec{.format = PixelFormat::bgr, .fit = Fit::letterbox};
        },
});

}  // namespace
}  // namespace npu
