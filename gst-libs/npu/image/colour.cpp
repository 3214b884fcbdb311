// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/colour.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// The weights of red, green and blue in luma.
std::array<double, 3> luma_weights(YuvMatrix matrix) {
  switch (matrix) {
    case YuvMatrix::bt709: return {0.2126, 0.7152, 0.0722};
    case YuvMatrix::bt2020: return {0.2627, 0.6780, 0.0593};
    case YuvMatrix::smpte240m: return {0.212, 0.701, 0.087};
    case YuvMatrix::bt601: break;
  }
  return {0.299, 0.587, 0.114};
}

struct Excursion {
  double black, luma, chroma;
};

Excursion excursion(YuvRange range) {
  return range == YuvRange::full ? Excursion{0, 1, 1} : Excursion{16, 219.0 / 255, 224.0 / 255};
}

}  // namespace

ColourMap ColourMap::yuv_to_rgb(Colorimetry yuv) {
  const auto [red, green, blue] = luma_weights(yuv.matrix);
  const auto [black, luma, chroma] = excursion(yuv.range);
  const ColourMap expand{{{{1 / luma, 0, 0, -black / luma},
                           {0, 1 / chroma, 0, -128 / chroma},
                           {0, 0, 1 / chroma, -128 / chroma}}}};
  const double u = 2 * (1 - blue);
  const double v = 2 * (1 - red);
  return expand.then({{{{1, 0, v, 0}, {1, -u * blue / green, -v * red / green, 0}, {1, u, 0, 0}}}});
}

ColourMap ColourMap::rgb_to_yuv(Colorimetry yuv) {
  const auto [red, green, blue] = luma_weights(yuv.matrix);
  const auto [black, luma, chroma] = excursion(yuv.range);
  const double u = chroma / (2 * (1 - blue));
  const double v = chroma / (2 * (1 - red));
  return {{{{red * luma, green * luma, blue * luma, black},
            {-red * u, -green * u, (1 - blue) * u, 128},
            {(1 - red) * v, -green * v, -blue * v, 128}}}};
}

ColourMap ColourMap::then(const ColourMap& next) const {
  ColourMap result;
  for (size_t row = 0; row < 3; ++row) {
    for (size_t column = 0; column < 4; ++column) {
      for (size_t i = 0; i < 3; ++i) {
        result.rows[row][column] += next.rows[row][i] * rows[i][column];
      }
    }
    result.rows[row][3] += next.rows[row][3];
  }
  return result;
}

Pixel ColourMap::operator()(Pixel pixel) const {
  Pixel result{};
  for (size_t i = 0; i < 3; ++i) {
    const auto [a, b, c, offset] = rows[i];
    const long level = std::lround(a * pixel[0] + b * pixel[1] + c * pixel[2] + offset);
    result[i] = static_cast<uint8_t>(std::clamp(level, 0L, 255L));
  }
  return result;
}

}  // namespace npu
