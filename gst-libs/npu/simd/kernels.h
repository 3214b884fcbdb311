// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <tuple>
#include <vector>

#include "npu/image/image.h"
#include "npu/simd/taps.h"

namespace npu {

/// Sample positions on a line through a plane, in 16.16 fixed point. Position n is the centre of
/// sample n; those past the edge are clamped to it.
struct Ray {
  int32_t x, y;
  int32_t dx, dy;
  /// Under perspective, sample i is i / (1 + i * recession) steps from the start. Without, it is 0.
  float recession = 0;

  /// The x and the y of sample `i`.
  std::array<int32_t, 2> at(int i) const {
    if (recession == 0) return {x + i * dx, y + i * dy};
    const float steps = static_cast<float>(i) / (1 + static_cast<float>(i) * recession);
    return {x + static_cast<int32_t>(steps * static_cast<float>(dx)),
            y + static_cast<int32_t>(steps * static_cast<float>(dy))};
  }
};

/// A colour map in the fixed-point format of Kernels::convert. kernels_scalar.cpp derives the
/// format.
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

/// Candidate boxes for non-maximum suppression, with an array for each field.
struct BoxColumns {
  static constexpr int padding = 16;
  /// The score of a box that is gone, and of the padding.
  static constexpr float removed = -std::numeric_limits<float>::infinity();

  float *left, *top, *width, *height, *score;
  int32_t* class_index;
  int count;  ///< A multiple of `padding`.
};

struct RemainingBoxes {
  int count;
  int best;  ///< The position of the first with the highest score. Unused if none remains.
};

/// The minimum and maximum of some values, extended to include zero, and the sum of the values.
struct Extremes {
  /// Value i is added to partial sum i modulo this, so that every vector width rounds alike.
  static constexpr int partial_sums = 32;
  float low = 0, high = 0, sum = 0;
};

/// One row of the model of a scene's background, with a byte of each for every pixel.
struct BackgroundRow {
  uint8_t *background, *previous;
  uint8_t* age;      ///< For how many frames the pixel has been steady and different.
  uint8_t* changes;  ///< Counts up if the pixel differs from the background.
  /// A pixel that differs from the background joins it after being steady for this many frames.
  uint8_t frames_to_settle;
};

/// The operations that all image work is made of, for one instruction set. Every set gives the
/// same bytes as the scalar one, and none touches memory outside its rows. Counts are in samples.
struct Kernels {
  using Halve = void (*)(const Plane& source, const Plane& out);
  using Warp = void (*)(const Plane& source, const Ray& ray, int count, uint8_t* out);

  static constexpr int rows_in_block = 16;

  std::string_view name;

  /// The rounded mean of each 2x2 block.
  Halve halve_luma, halve_chroma;
  /// An upright bilinear scale, with a tap in `rows` for each row of `out`.
  void (*scale)(const Plane& source, const RowTap* rows, const Taps& taps, const Plane& out);
  /// Bilinear samples along a ray. Only these kernels write past the end, up to a multiple of
  /// Taps::padding bytes.
  Warp warp_luma, warp_chroma;
  /// Converts luma and a chroma pair per pixel to three rows of another colour space.
  void (*convert)(const uint8_t* luma, const uint8_t* chroma, int count, const ColourGains& gains,
                  uint8_t* const* out);
  /// Interleaves two to four rows into one row of packed pixels.
  void (*interleave)(const uint8_t* const* rows, int channels, int count, uint8_t* out);
  /// (value - mean) * scale.
  void (*normalise)(const uint8_t* values, int count, const Normalisation& by, float* out);
  /// Finds the pixels that differ from the background by more than `threshold`, and updates the
  /// model. `count` is a multiple of Taps::padding.
  void (*subtract_background)(const uint8_t* luma, int count, uint8_t threshold,
                              const BackgroundRow& row);
  /// Lists the values that are not below their threshold, NaN included, and returns how many. The
  /// thresholds fill 16 bytes, and repeat along the values.
  int (*find_at_least)(const float* values, int count, const float* thresholds, int32_t* indices);
  /// Like find_at_least, but lists the integers that are strictly above their threshold.
  template <class T>
  using FindAbove = int (*)(const T* values, int count, const T* thresholds, int32_t* indices);
  std::tuple<FindAbove<uint8_t>, FindAbove<int8_t>, FindAbove<uint16_t>, FindAbove<int16_t>,
             FindAbove<int32_t>>
      find_above;
  /// Replaces each value x with exp(x), to three parts in ten million. `count` is a multiple of
  /// BoxColumns::padding.
  void (*exponentials)(float* values, int count);
  /// Removes the boxes of that class whose intersection with `box` is more than `share` of the sum
  /// of the two areas.
  RemainingBoxes (*suppress)(const BoxColumns& boxes, const Box& box, int class_index, float share);
  /// Finds the range and sum of the values, for calibration.
  Extremes (*extremes)(const float* values, size_t count);
  /// For galleries: each row's dot product with `weights`, which are from -64 to 64. A block has
  /// the first four values of each of its rows, then the next four of each, `quads` times.
  void (*dot_products)(const uint8_t* rows, int blocks, int quads, const int8_t* weights,
                       int32_t* sums);
};

/// The scalar kernels, which are the reference for all other sets.
const Kernels& scalar_kernels();

/// Every set that this processor runs: the fastest first, the scalar one last.
const std::vector<const Kernels*>& supported_kernels();

/// The set that GST_NPU_SIMD names, or else the fastest. Throws for a name that does not run here.
const Kernels& chosen_kernels();

}  // namespace npu
