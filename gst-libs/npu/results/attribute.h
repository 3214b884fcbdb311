// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "npu/image/geometry.h"

// Attributes: what a stage reports about an object or a whole frame.
namespace npu {

struct Model;

struct Class {
  int index = 0;
  std::string label;
  float score = 0;
};

struct Keypoint {
  Point at;
  std::optional<float> score;
};

/// Values at the model's resolution, and their transform to the frame. Copies share the values.
template <class Cell>
struct Grid {
  Size size;
  std::shared_ptr<const std::vector<Cell>> cells;  ///< Row by row.
  Affine to_frame;

  /// Coordinates outside the grid are clamped to its edge.
  const Cell& at(int x, int y) const {
    return (*cells)[static_cast<size_t>(std::clamp(y, 0, size.height - 1)) * size.width +
                    std::clamp(x, 0, size.width - 1)];
  }
};

/// An object's outline is where the bilinearly interpolated levels cross the middle of their range.
using Mask = Grid<uint8_t>;

struct Segmentation {
  Grid<uint8_t> grid;        ///< A class's index for each cell.
  Box box;                   ///< The part of the frame that the grid describes.
  std::vector<Class> areas;  ///< The classes that occur, each scored with its share of the box.
};

struct Flow {
  Grid<Point> grid;  ///< How far each cell of the last frame has moved, in cells.
  Box box;

  /// The motion of cell (x, y), in frame pixels.
  Point at(int x, int y) const;
};

struct Text {
  std::string text;
  float score = 0;
};

struct Attribute {
  using Value = std::variant<std::vector<float>, std::vector<Class>, std::vector<Keypoint>,
                             Segmentation, Flow, Text>;

  std::shared_ptr<const Model> model;
  Value value;
  bool repeated = false;  ///< Copied from an earlier frame of the same track.

  /// Applies `map`. The box of a segmentation or a flow is clipped to `limit`.
  void move(const Affine& map, const Box& limit);
};

/// A byte for each pixel of `rect`, row by row: 1 inside the outline, and 0 outside.
std::vector<uint8_t> rasterise(const Mask& mask, const Rect& rect);
/// The class index of each pixel of `rect`, row by row.
std::vector<uint8_t> rasterise(const Segmentation& segmentation, const Rect& rect);

/// The pixels whose centres are in the box.
Rect pixels_centred_in(const Box& box, Size frame);

}  // namespace npu
