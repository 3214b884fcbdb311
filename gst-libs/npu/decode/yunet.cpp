// SPDX-License-Identifier: LGPL-2.1-or-later
// YuNet has no anchors: per stride, four tables with a row for each cell.
#include <cmath>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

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

  return detections.resolve(
      [&](Anchor anchor) {
        return anchors.at(anchor.level, anchor.index)
            .box_from_offsets(boxes[anchor.level].row<4>(0, anchor.index));
      },
      [&](Anchor anchor, Object& face) {
        face.label = input.label(0, "face");
        face.landmarks = anchors.at(anchor.level, anchor.index).landmarks(5, [&](int i) {
          return landmarks[anchor.level](0, anchor.index, i);
        });
      });
}

const bool yunet_added = register_decoder({
    .name = "yunet",
    .description = "N×1 twice, N×4 and N×10 at strides 8, 16 and 32. The score is the geometric "
                   "mean of the first two. The threshold is 0.6.",
    .fit = [](const DecoderInput& /*input*/) { return 95; },
    .decode = decode_yunet,
    .labels = single_label("face"),
    .default_input =
        [](const DecoderInput& /*input*/) {
          return InputSpec{.format = PixelFormat::bgr, .fit = Fit::letterbox};
        },
});

}  // namespace
}  // namespace npu
