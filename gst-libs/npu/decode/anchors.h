// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "npu/decode/spec.h"
#include "npu/tensor/reader.h"

// Where a detector's anchors lie, and how its numbers turn one into a box.
namespace npu {

/// The size in cells of a feature map with the given stride.
inline Size grid_of(Size input, int stride) {
  return {(input.width + stride - 1) / stride, (input.height + stride - 1) / stride};
}

inline Size grid_of(Size input, const AnchorLevel& level) {
  return level.stride > 0 ? grid_of(input, level.stride) : level.grid;
}

/// Levels whose cells each have `repeats` anchors of the cell's own size.
std::vector<AnchorLevel> cell_levels(std::initializer_list<int> strides, int repeats = 1);
/// For Decoder::variants: the `anchors` key with these levels.
std::string anchors_key(std::span<const AnchorLevel> levels);

/// One anchor, in input pixels.
struct Prior {
  Point centre;
  Point size;

  Box box() const { return Box::around(centre, size.x, size.y); }
  /// The point that lies that many widths and heights from the centre.
  Point moved(float across, float down) const {
    return {centre.x + across * size.x, centre.y + down * size.y};
  }
  /// The box whose left, top, right and bottom edges lie `distance(0)` to `distance(3)` sizes away.
  template <class Distance>
  Box box_from_distances(const Distance& distance) const {
    const Point near = moved(-distance(0), -distance(1)), far = moved(distance(2), distance(3));
    return {near.x, near.y, far.x - near.x, far.y - near.y};
  }
  /// The box for the two arguments of moved(), and the logarithms of its sides over the anchor's.
  Box box_from_offsets(std::array<float, 4> values) const {
    return Box::around(moved(values[0], values[1]), std::exp(values[2]) * size.x,
                       std::exp(values[3]) * size.y);
  }
  /// `count` points, whose arguments for moved() are `read(0)`, `read(1)` and so on.
  template <class Read>
  std::vector<Point> landmarks(int count, const Read& read) const {
    std::vector<Point> points(count);
    for (int i = 0; i < count; ++i) points[i] = moved(read(2 * i), read(2 * i + 1));
    return points;
  }
};

/// The anchors of an input, ordered by level, then row, then column, then size. `levels` must
/// outlive this.
class Anchors {
 public:
  /// `offset` is where in its cell an anchor is centred: 0.5 for the middle, 0 for the corner.
  Anchors(Size input, std::span<const AnchorLevel> levels, float offset = 0.5F);

  int levels() const { return static_cast<int>(levels_.size()); }
  int count() const { return levels_.empty() ? 0 : levels_.back().end; }
  int count(int level) const { return levels_[level].end - levels_[level].start; }
  Size grid(int level) const { return levels_[level].grid; }
  /// Input pixels from one of the level's cells to the next.
  Point step(int level) const { return levels_[level].step; }

  /// `index` counts within the level.
  Prior at(int level, int index) const {
    const Level& own = levels_[level];
    const int cell = own.by_sizes.divide(index), row = own.by_columns.divide(cell);
    return {{(static_cast<float>(cell - row * own.grid.width) + offset_) * own.step.x,
             (static_cast<float>(row) + offset_) * own.step.y},
            own.sizes[index - cell * own.sizes.size()]};
  }

  Prior at(int row) const {
    int level = 0;
    while (row >= levels_[level].end) ++level;
    return at(level, row - levels_[level].start);
  }

 private:
  static constexpr int max_anchors = 1 << 24;

  /// Divides by multiplying, which is several times as fast. It is exact for numbers below
  /// `max_anchors` and divisors up to 2^15.
  class Divisor {
   public:
    explicit Divisor(size_t divisor) : factor_((uint64_t{1} << shift) / divisor + 1) {}
    int divide(int number) const { return static_cast<int>(number * factor_ >> shift); }

   private:
    static constexpr int shift = 39;
    uint64_t factor_;
  };

  struct Level {
    int start, end;  ///< Its rows among all the anchors.
    Size grid;
    Point step;
    std::span<const Point> sizes;
    Divisor by_sizes, by_columns;
  };

  std::vector<Level> levels_;
  float offset_;
};

/// Returns a function that reads the i-th value of one anchor of a level. The map's channels hold
/// the values of each of a cell's `per_cell` anchors in turn.
inline auto anchor_values(const TensorReader& map, int per_cell, int index) {
  const std::div_t anchor = std::div(index, per_cell), cell = std::div(anchor.quot, map.shape()[2]);
  const int first = anchor.rem * (map.shape()[0] / per_cell);
  return [&map, first, cell](int i) { return map(first + i, cell.quot, cell.rem); };
}

/// Puts each x of a box's four values before its y.
inline std::array<float, 4> x_first(std::array<float, 4> values, Corners order) {
  return order == Corners::xyxy ? values : std::array{values[1], values[0], values[3], values[2]};
}

/// `unit` is the size of one unit of the values, in input pixels.
inline Box box_from_corners(std::array<float, 4> values, Point unit) {
  const float left = values[0] * unit.x, top = values[1] * unit.y;
  return {left, top, values[2] * unit.x - left, values[3] * unit.y - top};
}

inline Box box_from_centre(std::array<float, 4> values, Point unit) {
  const auto [x, y, width, height] = values;
  return Box::around({x * unit.x, y * unit.y}, width * unit.x, height * unit.y);
}

/// Moves a prior by the offsets that SSD and R-CNN predict: across, down, log width and log height.
Box offset_box(const Box& prior, const std::array<float, 4>& offsets,
               const std::array<float, 2>& variances);

/// The mean of the distribution over 0 to `bins` - 1 whose logits are `read(0)` and so on.
template <class Read>
float expected_distance(int bins, const Read& read) {
  float largest = read(0), sum = 0, moment = 0;
  for (int i = 1; i < bins; ++i) largest = std::max(largest, read(i));
  for (int i = 0; i < bins; ++i) {
    const float share = std::exp(read(i) - largest);
    sum += share;
    moment += share * static_cast<float>(i);
  }
  return moment / sum;
}

}  // namespace npu
