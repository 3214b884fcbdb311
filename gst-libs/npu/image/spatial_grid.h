// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/image/geometry.h"

namespace npu {

/// Finds the boxes that may overlap a given box without testing all of them, so that the work grows
/// linearly with the number of boxes. Each box is listed in the grid cells that it touches.
class SpatialGrid {
 public:
  /// The grid has about one cell for each of the `expected` boxes.
  SpatialGrid(Size frame, size_t expected);

  void add(const Box& box, size_t number);
  /// Returns sorted box numbers. They include every box that overlaps `box`, and maybe others.
  std::vector<size_t> of(const Box& box) const;

 private:
  /// Positions outside the frame belong to the cells at its edge.
  Rect cells_under(const Box& box) const;

  Size frame_;
  int side_;
  std::vector<std::vector<size_t>> cells_;
  /// `large_` lists the boxes that cover many cells. They are in no cell, and match every query.
  std::vector<size_t> all_, large_;
};

}  // namespace npu
