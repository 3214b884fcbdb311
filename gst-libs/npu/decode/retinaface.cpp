// SPDX-License-Identifier: LGPL-2.1-or-later
// RetinaFace comes in two forms: three tables with a row per prior box, as PyTorch ports export it,
// and three feature maps per stride, as InsightFace does.
#include <cmath>

#include "npu/decode/detections.h"

namespace npu {
namespace {

using Anchor = Detections::Anchor;

constexpr std::array strides{8, 16, 32};
/// The sides of the two square anchors in each cell, per stride.
constexpr std::array<std::array<float, 2>, 3> anchor_sides{{{16, 32}, {64, 128}, {256, 512}}};

/// An anchor, and how far the network's offsets move things from it.
struct Prior {
  Point centre;
  float side;

  Point moved(float dx, float dy, float gain) const {
    return {centre.x + dx * gain * side, centre.y + dy * gain * side};
  }
};

/// Anchors count row, column, then size within a level.
Point cell_of(Size input, Anchor anchor) {
  const int columns = (input.width + strides[anchor.level] - 1) >> (3 + anchor.level);
  const int row = anchor.index / 2 / columns;
  return {static_cast<float>(anchor.index / 2 % columns), static_cast<float>(row)};
}

int anchors_in(Size input, int stride) {
  const Size grid = grid_of(input, stride);
  return 2 * grid.width * grid.height;
}

int all_anchors(Size input) {
  return anchors_in(input, 8) + anchors_in(input, 16) + anchors_in(input, 32);
}

std::optional<Decoded> decode_face_tables(const DecoderInput& input) {
  const int rows = all_anchors(input.size);
  const auto boxes = input.tables(rows, 4);
  const auto scores = input.tables(rows, 2);
  const auto landmarks = input.tables(rows, 10);
  if (boxes.size() != 1 || scores.size() != 1 || landmarks.size() != 1) return std::nullopt;

  Detections detections(input.spec, 0.6F);
  const std::array first_row{0, anchors_in(input.size, 8), rows - anchors_in(input.size, 32)};
  for (const auto& [row, column, score] : scores[0].reaching(detections.threshold(), 0, {}, {1})) {
    const int level = (row >= first_row[1] ? 1 : 0) + (row >= first_row[2] ? 1 : 0);
    detections.offer(score, {level, row - first_row[level]});
  }
  const auto prior_of = [&](Anchor anchor) {
    const Point cell = cell_of(input.size, anchor);
    const auto stride = static_cast<float>(strides[anchor.level]);
    return Prior{{(cell.x + 0.5F) * stride, (cell.y + 0.5F) * stride},
                 anchor_sides[anchor.level][anchor.index % 2]};
  };
  // The offsets were divided by variances of 0.1 and 0.2 in training.
  return detections.resolve(
      [&](Anchor anchor) {
        const auto offset = [&](int i) {
          return boxes[0](0, first_row[anchor.level] + anchor.index, i);
        };
        const Prior prior = prior_of(anchor);
        return Box::around(prior.moved(offset(0), offset(1), 0.1F),
                           prior.side * std::exp(0.2F * offset(2)),
                           prior.side * std::exp(0.2F * offset(3)));
      },
      [&](Anchor anchor, Object& face) {
        const int row = first_row[anchor.level] + anchor.index;
        const Prior prior = prior_of(anchor);
        face.label = input.label(0, "face");
        face.landmarks.reserve(5);
        for (int i = 0; i < 10; i += 2) {
          face.landmarks.push_back(prior.moved(landmarks[0](0, row, i), landmarks[0](0, row, i + 1),
                                               0.1F * input.spec.landmark_scale));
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
      for (const auto& cell : score_map->reaching(detections.threshold(), 2 + size)) {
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

}  // namespace

Decoded decode_retinaface(const DecoderInput& input) {
  if (auto decoded = decode_face_tables(input)) return std::move(*decoded);
  if (auto decoded = decode_face_maps(input)) return std::move(*decoded);
  input.mismatch(
      fmt::format("1x{0}x4, 1x{0}x2 and 1x{0}x10 for an input of {1}, or maps of 4, 8 and 20 "
                  "channels at strides "
                  "8, 16 and 32",
                  all_anchors(input.size), to_string(input.size)));
}

}  // namespace npu
