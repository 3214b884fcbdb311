// SPDX-License-Identifier: LGPL-2.1-or-later
// RetinaFace comes in two forms: three tables with a row per prior box, as PyTorch ports export it,
// and three feature maps per stride, as InsightFace does.
#include <cmath>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

using Anchor = Detections::Anchor;

constexpr std::array strides{8, 16, 32};
/// The sides of the two square anchors in each cell, per stride.
constexpr std::array<std::array<float, 2>, 3> anchor_sides{{{16, 32}, {64, 128}, {256, 512}}};

/// An anchor box. moved() applies the network's offsets to its centre.
struct Prior {
  Point centre;
  float side;

  Point moved(float dx, float dy, float gain) const {
    return {centre.x + dx * gain * side, centre.y + dy * gain * side};
  }
};

/// Within a level, anchors are ordered by row, then column, then size.
Point cell_of(Size input, Anchor anchor) {
  const int columns = (input.width + strides[anchor.level] - 1) >> (3 + anchor.level);
  const int row = anchor.index / 2 / columns;
  return {static_cast<float>(anchor.index / 2 % columns), static_cast<float>(row)};
}

int anchors_in(Size input, int stride) {
  const Size grid = grid_of(input, stride);
  return 2 * grid.width * grid.height;
}

/// The priors of the table form, which centres anchors in their cells.
class PriorTable {
 public:
  explicit PriorTable(Size input) {
    for (int level = 0, start = 0; level < 3; start += anchors_in(input, strides[level++])) {
      const auto columns = static_cast<float>(grid_of(input, strides[level]).width);
      levels_[level] = {start, columns, static_cast<float>(strides[level])};
    }
  }

  Prior at(int table_row) const {
    const int number = (table_row >= levels_[1].start) + (table_row >= levels_[2].start);
    const Level& level = levels_[number];
    const int index = table_row - level.start;
    // Dividing floats is several times as fast as dividing whole numbers.
    const float cell = static_cast<float>(index >> 1) + 0.5F;
    const auto row = static_cast<float>(static_cast<int>(cell / level.columns));
    return {{(cell - row * level.columns) * level.stride, (row + 0.5F) * level.stride},
            anchor_sides[number][index & 1]};
  }

 private:
  struct Level {
    int start;  ///< The level's first row in the tables.
    float columns, stride;
  };
  std::array<Level, 3> levels_{};
};

/// The offsets were divided by variances of 0.1 and 0.2 in training.
void fill_boxes(const TensorReader& offsets, const PriorTable& priors,
                std::span<const Anchor> anchors, const BoxColumns& boxes) {
  static const auto exponentials = chosen_kernels().exponentials;
  thread_local std::vector<float> side_column;
  side_column.resize(boxes.count);
  float* const sides = side_column.data();
  for (size_t i = 0; i < anchors.size(); ++i) {
    const std::array<float, 4> by = offsets.row<4>(0, anchors[i].index);
    const Prior prior = priors.at(anchors[i].index);
    const Point centre = prior.moved(by[0], by[1], 0.1F);
    boxes.left[i] = centre.x;
    boxes.top[i] = centre.y;
    boxes.width[i] = 0.2F * by[2];
    boxes.height[i] = 0.2F * by[3];
    sides[i] = prior.side;
  }
  for (const auto& [edges, lengths] :
       {std::pair(boxes.left, boxes.width), {boxes.top, boxes.height}}) {
    exponentials(lengths, boxes.count);
    for (int i = 0; i < boxes.count; ++i) {
      lengths[i] *= sides[i];
      edges[i] -= lengths[i] / 2;
    }
  }
}

int all_anchors(Size input) {
  return anchors_in(input, 8) + anchors_in(input, 16) + anchors_in(input, 32);
}

std::optional<Decoded> decode_face_tables(const DecoderInput& input) {
  const int rows = all_anchors(input.size);
  const auto boxes = input.table(rows, 4), scores = input.table(rows, 2),
             landmarks = input.table(rows, 10);
  if (!boxes || !scores || !landmarks) return std::nullopt;

  Detections detections(input.spec, 0.6F);
  detections.offer_rows(*scores);
  const PriorTable table(input.size);
  return detections.resolve_all(
      [&](std::span<const Anchor> anchors, const BoxColumns& columns) {
        fill_boxes(*boxes, table, anchors, columns);
      },
      [&](Anchor anchor, Object& face) {
        const std::array<float, 10> offsets = landmarks->row<10>(0, anchor.index);
        const Prior prior = table.at(anchor.index);
        face.label = input.label(0, "face");
        face.landmarks.reserve(5);
        for (int i = 0; i < 10; i += 2) {
          face.landmarks.push_back(
              prior.moved(offsets[i], offsets[i + 1], 0.1F * input.spec.landmark_scale));
        }
      });
}

std::optional<Decoded> decode_face_maps(const DecoderInput& input) {
  Detections detections(input.spec, 0.8F);
  std::vector<TensorReader> boxes, landmarks;
  for (int level = 0; level < 3; ++level) {
    const Size grid = grid_of(input.size, strides[level]);
    const auto score_map = input.map(grid, 4);
    const auto box_map = input.map(grid, 8);
    const auto landmark_map = input.map(grid, 20);
    if (!score_map || !box_map || !landmark_map) return std::nullopt;
    boxes.push_back(*box_map);
    landmarks.push_back(*landmark_map);
    // Channels 0 and 1 are the two anchors' scores for background.
    for (int size = 0; size < 2; ++size) {
      for (const auto& cell : score_map->cells_at_least(detections.threshold(), 2 + size)) {
        detections.offer(cell.value, {level, (cell.row * grid.width + cell.column) * 2 + size});
      }
    }
  }
  // Every stride centres its anchors 8 pixels into the cell, and puts the larger one first.
  const auto prior_of = [&](Anchor anchor) {
    const Point cell = cell_of(input.size, anchor);
    const auto stride = static_cast<float>(strides[anchor.level]);
    return Prior{{cell.x * stride + 8, cell.y * stride + 8},
                 anchor_sides[anchor.level][1 - anchor.index % 2]};
  };
  const auto read = [&](const std::vector<TensorReader>& maps, Anchor anchor, int i) {
    const TensorReader& map = maps[anchor.level];
    const Point cell = cell_of(input.size, anchor);
    return map(anchor.index % 2 * map.shape()[0] / 2 + i, static_cast<int>(cell.y),
               static_cast<int>(cell.x));
  };
  return detections.resolve(
      [&](Anchor anchor) {
        const Prior prior = prior_of(anchor);
        return Box::around(prior.moved(read(boxes, anchor, 0), read(boxes, anchor, 1), 1),
                           prior.side * std::exp(read(boxes, anchor, 2)),
                           prior.side * std::exp(read(boxes, anchor, 3)));
      },
      [&](Anchor anchor, Object& face) {
        face.label = input.label(0, "face");
        for (int i = 0; i < 10; i += 2) {
          face.landmarks.push_back(prior_of(anchor).moved(read(landmarks, anchor, i),
                                                          read(landmarks, anchor, i + 1),
                                                          input.spec.landmark_scale));
        }
      });
}

Decoded decode_retinaface(const DecoderInput& input) {
  if (auto decoded = decode_face_tables(input)) return std::move(*decoded);
  if (auto decoded = decode_face_maps(input)) return std::move(*decoded);
  input.mismatch(
      fmt::format("1x{0}x4, 1x{0}x2 and 1x{0}x10 for an input of {1}, or maps of 4, 8 and 20 "
                  "channels at strides "
                  "8, 16 and 32",
                  all_anchors(input.size), to_string(input.size)));
}

const bool retinaface_added = register_decoder({
    .name = "retinaface",
    .description = "N×4, N×2 and N×10 for the prior boxes of strides 8, 16 and 32, with a "
                   "threshold of 0.6. It also reads maps of 4, 8 and 20 channels at each of those "
                   "strides, with a threshold of 0.8.",
    .keys = {"landmark-scale"},
    .fit = [](const DecoderInput& /*input*/) { return 100; },
    .decode = decode_retinaface,
    .labels = face_label,
    .default_input =
        [](const DecoderInput& input) {
          if (input.tensors.size() > 3) return InputSpec{.fit = Fit::letterbox};
          return InputSpec{
              .format = PixelFormat::bgr, .mean = {104, 117, 123}, .fit = Fit::letterbox};
        },
});

}  // namespace
}  // namespace npu
