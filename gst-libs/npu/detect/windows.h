// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "npu/runtime/inference.h"

namespace npu {

/// The tiles in which a frame is scanned. The ratios are of width to height. It is one tile unless
/// the frame is much longer than both 16:9 and the input.
Size scan_grid(double frame_ratio, double input_ratio = 1);
/// The fraction of a tile that its neighbour shares. A wider object is large enough for the view of
/// the whole frame.
constexpr float scan_tile_overlap = 0.125F;

/// The views that make up a scan of a frame, and the windows that can be cut from them.
///
/// A detector scores an object lower if it is shown at another scale or with less of its
/// surroundings, and its box shifts with the model's grid of cells. A window therefore has the very
/// pixels of a part of a scan, starts on that grid, and has a margin around what it is for.
class ScanLayout {
 public:
  ScanLayout() = default;
  ScanLayout(const InputSpec& input, Size frame, double pixel_aspect);

  /// The whole frame. Tiles come before it if the frame is much longer than the input.
  const std::vector<Inference>& scan() const { return scan_; }

  /// The side of the smallest object that a scan finds reliably, in the frame's pixels.
  float object_size() const {
    return object_size_ * static_cast<float>(scan_.front().placement.to_frame.yy);
  }

  /// Windows that hold the boxes. Unset if they would cost nearly as much as a scan.
  std::optional<std::vector<Inference>> windows_for(std::span<const Box> boxes) const;

  /// Whether one of the windows shows the box with enough of its surroundings.
  bool shows(std::span<const Inference> windows, const Box& box) const;

 private:
  /// The box and `margin` of the view's pixels around it, as far as the frame was scanned.
  Box with_margin(const Box& box, const Placement& view, float margin) const;
  bool shows(const Placement& view, const Box& box, float margin) const;
  Rect on_grid(const Box& wanted, Size input) const;

  std::vector<Inference> scan_;
  bool reshapes_ = false;
  float object_size_ = 0, margin_ = 0;  ///< In the input's pixels.
};

}  // namespace npu
