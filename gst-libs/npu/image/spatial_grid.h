// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/image/geometry.h"

namespace npu {

/// Finds the boxes that may overlap another without a look at them all, so that the work for a
/// crowd grows as the crowd does. It files each box under the cells of a grid that it touches.
class SpatialGrid {
 public:
  /// `expected` boxes get about a cell each.
  SpatialGrid(Size frame, size_t expected);

  void add(const Box& box, size_t number);
  /// In order. Every box that overlaps it is among them.
  std::vector<size_t> of(const Box& box) const;

 private:
  /// What lies outside the frame is in the cells at its edge.
  Rect cells_under(const Box& box) const;

  Size frame_;
  int side_;
  std::vector<std::vector<size_t>> cells_;
  /// Those that would fill many cells are in none, and are everyone's neighbours.
  std::vector<size_t> all_, large_;
};

}  // namespace npu
