// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <vector>

#include "npu/preprocess/resizer.h"

namespace npu {

/// A part of a frame that a detector is to look at.
struct Window {
  Box box;
  /// How much larger the picture is to be than in a scan of the whole frame.
  float zoom = 1;
};

/// Windows side by side in one input.
struct Mosaic {
  struct Tile {
    Rect place;     ///< In the input.
    Window window;  ///< It holds the window that was asked for, and as much more as fits.

    Affine to_frame() const { return Affine::between(Box::of(place), window.box); }
  };

  Size size;
  std::vector<Tile> tiles;

  /// Packs the windows into the first of `sizes` that holds them all. `scan` is the placement of
  /// the whole frame, and no window goes beyond what that shows.
  static std::optional<Mosaic> pack(std::vector<Window> windows, const Placement& scan,
                                    std::span<const Size> sizes);

  /// Each tile is cut from the smallest layer that has its resolution. `pad` is red, green and
  /// blue.
  void draw(const LayeredFrame& layered, Pixel pad, ImageResizer& resizer, const Image& out) const;
};

/// The sizes that a mosaic may have, the smallest first. A reshaped model takes those that are
/// clearly cheaper than a scan, and any other model only its own.
std::vector<Size> mosaic_sizes(const InputSpec& input, Size scan);

}  // namespace npu
