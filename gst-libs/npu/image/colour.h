// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstdint>

#include "npu/base/enum_names.h"

namespace npu {

enum class YuvMatrix { bt601, bt709, bt2020, smpte240m };
enum class YuvRange { full, limited };

inline constexpr EnumNames<YuvMatrix, 4> yuv_matrix_names{
    {"bt601", "bt709", "bt2020", "smpte240m"}};
inline constexpr EnumNames<YuvRange, 2> yuv_range_names{{"full", "limited"}};

/// What the bytes of a YUV picture mean. The default is JPEG's.
struct Colorimetry {
  YuvMatrix matrix = YuvMatrix::bt601;
  YuvRange range = YuvRange::full;

  bool operator==(const Colorimetry&) const = default;
};

/// Three channels of one pixel.
using Pixel = std::array<uint8_t, 3>;

/// An affine map between colour spaces, on levels of 0 to 255. A row is three gains and an offset.
struct ColourMap {
  std::array<std::array<double, 4>, 3> rows{};

  static ColourMap yuv_to_rgb(Colorimetry yuv);
  static ColourMap rgb_to_yuv(Colorimetry yuv);

  ColourMap then(const ColourMap& next) const;
  Pixel operator()(Pixel pixel) const;
};

}  // namespace npu
