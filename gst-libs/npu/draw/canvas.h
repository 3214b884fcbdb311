// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstdint>
#include <vector>

#include "npu/image/image.h"

namespace npu {

/// How much of each pixel a shape covers, from 0 to 255, row by row.
struct AlphaMask {
  Size size;
  std::vector<uint8_t> coverage;
};

/// Draws on an NV12 picture. Colours are red, green and blue, and everything is clipped.
class Canvas {
 public:
  explicit Canvas(const Image& image)
      : image_(image), from_rgb_(ColourMap::rgb_to_yuv(image.colorimetry)) {}

  Size size() const { return image_.size(); }
  /// `rect` is expanded to even coordinates, because four pixels share one chroma sample.
  void fill(const Rect& rect, Pixel colour) const;
  /// Draws the outline inside `rect`.
  void outline(const Rect& rect, int thickness, Pixel colour) const;
  void line(Point from, Point to, int thickness, Pixel colour) const;
  void dot(Point centre, int side, Pixel colour) const;
  /// Blends colours into `rect`, which must be inside the picture. `pixels` has a byte for each
  /// pixel: 0 for no colour, or else a palette index that starts at 1.
  void tint(const Rect& rect, const std::vector<uint8_t>& pixels,
            std::span<const Pixel> palette) const;
  /// Draws `alpha` in the luma plane only, which keeps thin strokes sharp.
  void stamp(const AlphaMask& alpha, int x, int y, Pixel colour) const;
  /// Replaces `rect` with a few flat cells. Unlike a smooth blur, that cannot be sharpened again.
  void pixelate(const Rect& rect) const;

 private:
  Image even_part(const Rect& rect) const;

  Image image_;
  ColourMap from_rgb_;
};

}  // namespace npu
