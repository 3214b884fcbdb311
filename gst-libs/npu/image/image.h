// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstddef>
#include <cstdint>

#include "npu/image/colour.h"
#include "npu/image/geometry.h"

namespace npu {

/// The longest side of a frame, layer or model input. Sampling holds positions in 16.16 fixed
/// point.
inline constexpr int max_side = 8192;

/// Rows of samples in memory that someone else owns.
struct Plane {
  uint8_t* data = nullptr;
  ptrdiff_t stride = 0;  ///< Bytes from one row to the next.
  Size size;             ///< In samples.
  int channels = 1;      ///< Bytes in a sample: 1 for luma, 2 for chroma.

  int descriptor = -1;    ///< The DMA-BUF or memfd that holds the plane, or -1.
  size_t offset = 0;      ///< The offset of `data` in that DMA-BUF or memfd.
  uint64_t physical = 0;  ///< The physical address of `data`, or 0 if unknown.

  uint8_t* row(int y) const { return data + y * stride; }
  int row_bytes() const { return size.width * channels; }
  Plane crop(const Rect& rect) const;
};

/// A view of an NV12 picture. Chroma sample (i, j) covers pixels [2i, 2i + 2) by [2j, 2j + 2).
struct Image {
  Plane luma;
  Plane chroma;
  Colorimetry colorimetry;

  static Image view(Size size, uint8_t* luma, ptrdiff_t luma_stride, uint8_t* chroma,
                    ptrdiff_t chroma_stride, Colorimetry colorimetry = {});

  Size size() const { return luma.size; }
  /// Whether both planes have physical addresses and the same stride, and all three are multiples
  /// of `alignment`.
  bool physical_and_aligned(int alignment) const;
  /// For chroma, an odd x or y is rounded down to an even one, as GStreamer's videocrop does.
  Image crop(const Rect& rect) const;
};

/// Both planes in one block of memory, with rows and planes on multiples of `alignment`.
struct ImageLayout {
  Size size;
  ptrdiff_t stride;

  explicit ImageLayout(Size picture, int alignment = 16);

  size_t chroma_offset() const { return static_cast<size_t>(stride) * size.height; }
  size_t bytes() const { return chroma_offset() + stride * ((size.height + 1) / 2); }
  Image view(uint8_t* block, Colorimetry colorimetry = {}, int descriptor = -1) const;
};

void copy(const Plane& from, const Plane& to);
void copy(const Image& from, const Image& to);

}  // namespace npu
