// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/draw/canvas.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// The number of cells along the longer side. It is too few to recognise a face.
constexpr int mosaic_cells = 6;

void fill_channel(const Plane& plane, int channel, uint8_t level) {
  for (int y = 0; y < plane.size.height; ++y) {
    uint8_t* row = plane.row(y);
    for (int at = channel, end = plane.row_bytes(); at < end; at += plane.channels) row[at] = level;
  }
}

void flatten(const Plane& plane) {
  const int64_t samples = static_cast<int64_t>(plane.size.width) * plane.size.height;
  if (samples == 0) return;
  for (int channel = 0; channel < plane.channels; ++channel) {
    int64_t sum = 0;
    for (int y = 0; y < plane.size.height; ++y) {
      for (int at = channel; at < plane.row_bytes(); at += plane.channels) sum += plane.row(y)[at];
    }
    fill_channel(plane, channel, static_cast<uint8_t>(sum / samples));
  }
}

Rect with_even_edges(const Rect& rect) {
  const int left = rect.x & ~1;
  const int top = rect.y & ~1;
  return {left, top, ((rect.right() + 1) & ~1) - left, ((rect.bottom() + 1) & ~1) - top};
}

}  // namespace

Image Canvas::even_part(const Rect& rect) const {
  const Rect part = with_even_edges(rect).intersection(Rect::of(size()));
  return image_.crop(rect.empty() || part.empty() ? Rect{} : part);
}

void Canvas::fill(const Rect& rect, Pixel colour) const {
  const Image part = even_part(rect);
  const auto [y, u, v] = from_rgb_(colour);
  fill_channel(part.luma, 0, y);
  fill_channel(part.chroma, 0, u);
  fill_channel(part.chroma, 1, v);
}

void Canvas::outline(const Rect& rect, int thickness, Pixel colour) const {
  if (rect.empty()) return;
  const Rect even = with_even_edges(rect);
  fill({even.x, even.y, even.width, thickness}, colour);
  fill({even.x, even.bottom() - thickness, even.width, thickness}, colour);
  fill({even.x, even.y, thickness, even.height}, colour);
  fill({even.right() - thickness, even.y, thickness, even.height}, colour);
}

void Canvas::line(Point from, Point to, int thickness, Pixel colour) const {
  // The limit bounds the work when an end lies far outside the picture.
  const float length = std::min(std::hypot(to.x - from.x, to.y - from.y), 4.F * max_side);
  const int steps = std::max(1, static_cast<int>(length));
  for (int step = 0; step <= steps; ++step) {
    const float along = static_cast<float>(step) / static_cast<float>(steps);
    const Rect at =
        Box{std::lerp(from.x, to.x, along), std::lerp(from.y, to.y, along), 1, 1}.pixels_in(size());
    if (!at.empty()) fill({at.x & ~1, at.y & ~1, thickness, thickness}, colour);
  }
}

void Canvas::dot(Point centre, int side, Pixel colour) const {
  const auto half = static_cast<float>(side - 1) / 2;
  const Rect at = Box{centre.x - half, centre.y - half, 0.01F, 0.01F}.pixels_in(size());
  if (!at.empty()) fill({at.x, at.y, side, side}, colour);
}

void Canvas::tint(const Rect& rect, const std::vector<uint8_t>& pixels,
                  std::span<const Pixel> palette) const {
  std::vector<Pixel> levels(palette.size());
  std::ranges::transform(palette, levels.begin(), from_rgb_);
  const uint8_t* next = pixels.data();
  for (int y = rect.y; y < rect.bottom(); ++y) {
    uint8_t* luma = image_.luma.row(y);
    uint8_t* chroma = image_.chroma.row(y / 2);
    for (int x = rect.x; x < rect.right(); ++x) {
      const uint8_t place = *next++;
      if (place == 0) continue;
      const Pixel& colour = levels[place - 1];
      luma[x] = (2 * luma[x] + colour[0]) / 3;
      if ((x | y) % 2 != 0) continue;
      chroma[x] = (chroma[x] + 3 * colour[1]) / 4;
      chroma[x + 1] = (chroma[x + 1] + 3 * colour[2]) / 4;
    }
  }
}

void Canvas::stamp(const AlphaMask& alpha, int x, int y, Pixel colour) const {
  const int ink = from_rgb_(colour)[0];
  const Rect part = Rect{x, y, alpha.size.width, alpha.size.height}.intersection(Rect::of(size()));
  for (int row = part.y; row < part.bottom(); ++row) {
    for (int column = part.x; column < part.right(); ++column) {
      const int coverage = alpha.coverage[(row - y) * alpha.size.width + column - x];
      uint8_t& level = image_.luma.row(row)[column];
      level = static_cast<uint8_t>(level + (ink - level) * coverage / 255);
    }
  }
}

void Canvas::pixelate(const Rect& rect) const {
  const Image part = even_part(rect);
  const auto [width, height] = part.size();
  const int cell = std::max(4, (std::max(width, height) / mosaic_cells + 2) & ~1);
  for (int y = 0; y < height; y += cell) {
    for (int x = 0; x < width; x += cell) {
      const Image one = part.crop(Rect{x, y, cell, cell}.intersection(Rect::of(part.size())));
      flatten(one.luma);
      flatten(one.chroma);
    }
  }
}

}  // namespace npu
