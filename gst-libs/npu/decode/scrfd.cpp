// SPDX-License-Identifier: LGPL-2.1-or-later
// SCRFD: per stride, tables of scores, distances to the box's edges, and landmarks, with two rows
// for each cell.
#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

using Anchor = Detections::Anchor;

Decoded decode_scrfd(const DecoderInput& input) {
  constexpr std::array scrfd_strides{8, 16, 32};
  Detections detections(input.spec, 0.5F);
  std::array<std::vector<TensorReader>, 3> boxes, landmarks;
  for (int level = 0; level < 3; ++level) {
    const Size grid = grid_of(input.size, scrfd_strides[level]);
    const int rows = 2 * grid.width * grid.height;
    const auto scores = input.tables(rows, 1);
    boxes[level] = input.tables(rows, 4);
    landmarks[level] = input.tables(rows, 10);
    if (scores.size() != 1 || boxes[level].size() != 1) {
      input.mismatch(fmt::format("1x{0}x1, 1x{0}x4 and perhaps 1x{0}x10 at stride {1}, and so on",
                                 rows, scrfd_strides[level]));
    }
    for (const auto& cell : scores[0].cells_at_least(detections.threshold()))
      detections.offer(cell.value, {level, cell.row});
  }
  const auto point = [&](Anchor anchor, const TensorReader& table, int column, float sign) {
    const int stride = scrfd_strides[anchor.level];
    const auto [y, x] = std::div(anchor.index / 2, grid_of(input.size, stride).width);
    return Affine::translation(x, y).then(Affine::scaling(stride, stride))(
        Point{sign * table(0, anchor.index, column), sign * table(0, anchor.index, column + 1)});
  };
  return detections.resolve(
      [&](Anchor anchor) {
        const Point near = point(anchor, boxes[anchor.level][0], 0, -1),
                    far = point(anchor, boxes[anchor.level][0], 2, 1);
        return between_corners(near.x, near.y, far.x, far.y);
      },
      [&](Anchor anchor, Object& face) {
        face.label = input.label(0, "face");
        for (int column = 0; !landmarks[anchor.level].empty() && column < 10; column += 2) {
          face.landmarks.push_back(point(anchor, landmarks[anchor.level][0], column, 1));
        }
      });
}

const bool scrfd_added = register_decoder({
    .name = "scrfd",
    .description = "N×1, N×4 and optionally N×10 at strides 8, 16 and 32. The threshold is 0.5.",
    .fit = [](const DecoderInput& /*input*/) { return 90; },
    .decode = decode_scrfd,
    .labels = face_label,
    .default_input = [](const DecoderInput& /*input*/) { return centred_input(Fit::letterbox); },
});

}  // namespace
}  // namespace npu
