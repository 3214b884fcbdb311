// SPDX-License-Identifier: LGPL-2.1-or-later
// RetinaFace comes in two forms: three tables with a row per prior box, as PyTorch ports export it,
// and three feature maps per stride, as InsightFace does.
#include <bit>
#include <cmath>
#include <numbers>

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

/// Within three parts in ten million, and several times as fast as the library's calls. It is 2 to
/// the power of x / ln 2, whose whole part goes straight into the exponent.
Four exp_of(Four x) {
  constexpr float rounder = 0x1.8p23F;
  Four power = x * std::numbers::log2e_v<float>;
  power = power < -126 ? -126 : power;
  power = power > 128 ? 128 : power;
  const Four rounded = power + rounder, rest = power - (rounded - rounder), square = rest * rest;
  const Four series =
      (1 + rest * 0.69314720F) +
      square * ((0.24022648F + rest * 0.05550332F) +
                square * ((0.00961844F + rest * 0.00133989F) + square * 0.00015353F));
  using Bits = uint32_t __attribute__((vector_size(16)));
  return series * std::bit_cast<Four>((std::bit_cast<Bits>(rounded) + 127) << 23);
}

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

struct FourPriors {
  Four x, y, side;
};

/// The priors of the table form, which centres anchors in their cells.
class PriorTable {
 public:
  explicit PriorTable(Size input)
      : second_start_(anchors_in(input, 8) + FourWhole{}),
        third_start_(second_start_ + anchors_in(input, 16)) {
    for (size_t level = 0; level < 3; ++level)
      columns_[level] = static_cast<float>(grid_of(input, strides[level]).width) + Four{};
  }

  FourPriors at(FourWhole rows) const {
    const auto real = [](FourWhole whole) { return __builtin_convertvector(whole, Four); };
    const FourWhole first = rows < second_start_, third = rows >= third_start_;
    const FourWhole index = rows - (third ? third_start_ : second_start_ & ~first);
    const Four stride = first ? 8.F : third ? 32.F : 16.F + Four{};
    const Four columns = first ? columns_[0] : third ? columns_[2] : columns_[1];
    const Four cell = real(index >> 1) + 0.5F,
               row = real(__builtin_convertvector(cell / columns, FourWhole));
    return {(cell - row * columns) * stride, (row + 0.5F) * stride,
            stride * stride / 4 * real(1 + (index & 1))};
  }

 private:
  FourWhole second_start_, third_start_;
  std::array<Four, 3> columns_;
};

/// Of four rows of a table that has four columns.
std::array<Four, 4> columns_of(const TensorReader& table, FourWhole rows) {
  std::array<Four, 4> read;
  for (int i = 0; i < 4; ++i) read[i] = std::bit_cast<Four>(table.row<4>(0, rows[i]));
  const auto column = [&](int i) { return Four{read[0][i], read[1][i], read[2][i], read[3][i]}; };
  return {column(0), column(1), column(2), column(3)};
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
  // The offsets were divided by variances of 0.1 and 0.2 in training.
  return detections.resolve_by_fours(
      [&](const Anchor* four) {
        const FourWhole row{four[0].index, four[1].index, four[2].index, four[3].index};
        const std::array<Four, 4> offsets = columns_of(*boxes, row);
        const FourPriors priors = table.at(row);
        const Four width = priors.side * exp_of(0.2F * offsets[2]),
                   height = priors.side * exp_of(0.2F * offsets[3]);
        return FourBoxes{priors.x + 0.1F * offsets[0] * priors.side - width / 2,
                         priors.y + 0.1F * offsets[1] * priors.side - height / 2, width, height};
      },
      [&](Anchor anchor, Object& face) {
        const std::array<float, 10> offsets = landmarks->row<10>(0, anchor.index);
        const FourPriors same = table.at(anchor.index + FourWhole{});
        const Prior prior{{same.x[0], same.y[0]}, same.side[0]};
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
