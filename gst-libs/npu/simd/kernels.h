// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "npu/image/image.h"
#include "npu/simd/taps.h"

namespace npu {

/// Evenly spaced sample positions on a line through a plane, in 16.16 fixed point. Position n is
/// the centre of sample n; those past the edge are clamped to it.
struct Ray {
  int32_t x, y;
  int32_t dx, dy;
};

/// A colour map in the fixed point of Kernels::convert, which derives it.
struct ColourGains {
  struct Channel {
    int16_t y, u, v, offset;
  };
  std::array<Channel, 3> channels{};

  static ColourGains of(const ColourMap& from_yuv);
};

/// Means and scales for a row whose channels repeat every 1, 3 or 4 values. They repeat after
/// `period` and go on for one more vector, so that a load at any phase stays inside.
struct Normalisation {
  static constexpr int period = 12;
  std::array<float, period + 16> mean{};
  std::array<float, period + 16> scale{};
};

/// The operations that all image work is made of, for one instruction set. Every set gives the
/// same bytes as the scalar one, and none touches memory outside its rows. Counts are in samples.
struct Kernels {
  using Halve = void (*)(const Plane& source, const Plane& out);
  using Warp = void (*)(const Plane& source, Ray ray, int count, uint8_t* out);

  static constexpr int rows_in_block = 16;

  std::string_view name;

  /// The rounded mean of each 2x2 block.
  Halve halve_luma, halve_chroma;
  /// An upright bilinear scale, with a tap in `rows` for each row of `out`.
  void (*scale)(const Plane& source, const RowTap* rows, const Taps& taps, const Plane& out);
  /// Bilinear samples along a ray. These alone write on, to a multiple of Taps::padding bytes.
  Warp warp_luma, warp_chroma;
  /// Luma and a chroma pair per pixel to three rows of another colour space.
  void (*convert)(const uint8_t* luma, const uint8_t* chroma, int count, const ColourGains& gains,
                  uint8_t* const* out);
  /// Two to four rows into one of packed pixels.
  void (*interleave)(const uint8_t* const* rows, int channels, int count, uint8_t* out);
  /// (value - mean) * scale.
  void (*normalise)(const uint8_t* values, int count, const Normalisation& by, float* out);
  /// For decoders. Values take turns at the four bars; this lists those that are not below their
  /// own, and returns how many.
  int (*find_at_least)(const float* values, int count, const float* bars, int32_t* indices);
  /// For galleries: each row's dot product with `weights`, which are from -64 to 64. A block has
  /// the first four values of each of its rows, then the next four of each, `quads` times.
  void (*dot_products)(const uint8_t* rows, int blocks, int quads, const int8_t* weights,
                       int32_t* sums);
};

/// The reference.
const Kernels& scalar_kernels();

/// Every set that this processor runs: the fastest first, the scalar one last.
const std::vector<const Kernels*>& supported_kernels();

/// The set that GST_NPU_SIMD names, or else the fastest. Throws for a name that does not run here.
const Kernels& chosen_kernels();

}  // namespace npu
