// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "npu/image/image.h"
#include "npu/image/perspective.h"

namespace npu {

/// An NV12 picture whose planes have no spare bytes, so that AddressSanitizer sees any overrun.
class Picture {
 public:
  explicit Picture(Size size, int padding = 0, Colorimetry colorimetry = {})
      : image(Image::view(size, nullptr, 0, nullptr, 0, colorimetry)) {
    for (auto [plane, bytes] : {std::pair(&image.luma, &luma_), {&image.chroma, &chroma_}}) {
      plane->stride = plane->row_bytes() + padding;
      *bytes = std::vector<uint8_t>(plane->stride * plane->size.height - padding, 0xFF);
      plane->data = bytes->data();
    }
  }
  Picture(const Picture&) = delete;

  /// `level` takes a sample's centre, in pixels, and 0, 1 or 2 for Y, U or V.
  Picture& paint(const std::function<double(double, double, int)>& level) {
    for (const Plane& plane : {image.luma, image.chroma}) {
      const int step = plane.channels;
      for (int y = 0; y < plane.size.height; ++y) {
        for (int at = 0; at < plane.row_bytes(); ++at) {
          const int x = at / step;
          const double value = level((x + 0.5) * step, (y + 0.5) * step, step - 1 + at % step);
          plane.row(y)[at] = static_cast<uint8_t>(std::clamp(std::lround(value), 0L, 255L));
        }
      }
    }
    return *this;
  }

  Picture& noise(std::mt19937& random) {
    for (std::vector<uint8_t>* bytes : {&luma_, &chroma_}) {
      for (uint8_t& byte : *bytes) byte = static_cast<uint8_t>(random());
    }
    return *this;
  }

  /// Paints a smooth pattern whose colours are all valid in RGB.
  Picture& waves() {
    return paint([](double x, double y, int channel) {
      return 128 + (channel == 0 ? 60 : 20) * std::sin(x / (23 + 9 * channel)) *
                       std::cos(y / 31 + channel);
    });
  }

  Image image;

 private:
  std::vector<uint8_t> luma_, chroma_;
};

inline std::vector<uint8_t> bytes_of(const Plane& plane) {
  std::vector<uint8_t> bytes;
  for (int y = 0; y < plane.size.height; ++y) {
    bytes.insert(bytes.end(), plane.row(y), plane.row(y) + plane.row_bytes());
  }
  return bytes;
}

inline bool same_pixels(const Image& a, const Image& b) {
  return a.size() == b.size() && bytes_of(a.luma) == bytes_of(b.luma) &&
         bytes_of(a.chroma) == bytes_of(b.chroma);
}

/// Bilinear interpolation in double precision, at a point in the plane's own samples.
inline double interpolate(const Plane& plane, double x, double y, int channel = 0) {
  x = std::clamp(x - 0.5, 0.0, plane.size.width - 1.0);
  y = std::clamp(y - 0.5, 0.0, plane.size.height - 1.0);
  const auto across = [&](double row) {
    const uint8_t* samples = plane.row(static_cast<int>(row)) + channel;
    return std::lerp(samples[static_cast<int>(x) * plane.channels],
                     samples[static_cast<int>(std::ceil(x)) * plane.channels], x - std::floor(x));
  };
  return std::lerp(across(y), across(std::ceil(y)), y - std::floor(y));
}

/// The largest difference, in levels, between `made` and rounded double-precision bilinear
/// interpolation, over both planes.
inline long worst_error(const Image& source, const Homography& map, const Image& made) {
  long worst = 0;
  for (const auto member : {&Image::luma, &Image::chroma}) {
    const Plane& plane = made.*member;
    const int step = plane.channels;
    for (int y = 0; y < plane.size.height; ++y) {
      for (int at = 0; at < plane.row_bytes(); ++at) {
        const int x = at / step;
        const Point from = map(Box::of(Rect{x * step, y * step, step, step}).centre());
        const double exact =
            interpolate(source.*member, 1.0 * from.x / step, 1.0 * from.y / step, at % step);
        worst = std::max(worst, std::abs(plane.row(y)[at] - std::lround(exact)));
      }
    }
  }
  return worst;
}

}  // namespace npu
