// SPDX-License-Identifier: LGPL-2.1-or-later
// These loops only move bytes, and compilers vectorise them well enough to be bound by memory.
#include "npu/image/formats.h"

#include <algorithm>

namespace npu {

void from_i420(const Plane& y, const Plane& u, const Plane& v, const Image& nv12) {
  copy(y, nv12.luma);
  for (int row = 0; row < nv12.chroma.size.height; ++row) {
    const uint8_t* __restrict us = u.row(row);
    const uint8_t* __restrict vs = v.row(row);
    uint8_t* __restrict out = nv12.chroma.row(row);
    for (int x = 0, count = u.size.width; x < count; ++x) {
      out[2 * x] = us[x];
      out[2 * x + 1] = vs[x];
    }
  }
}

void from_nv21(const Plane& y, const Plane& vu, const Image& nv12) {
  copy(y, nv12.luma);
  for (int row = 0; row < nv12.chroma.size.height; ++row) {
    const uint8_t* __restrict in = vu.row(row);
    uint8_t* __restrict out = nv12.chroma.row(row);
    for (int x = 0, count = vu.size.width; x < count; ++x) {
      out[2 * x] = in[2 * x + 1];
      out[2 * x + 1] = in[2 * x];
    }
  }
}

void from_yuy2(const Plane& packed, const Image& nv12) {
  const int height = packed.size.height;
  for (int row = 0; row < height; ++row) {
    const uint8_t* __restrict in = packed.row(row);
    uint8_t* __restrict luma = nv12.luma.row(row);
    for (int x = 0, count = packed.size.width; x < count; ++x) luma[x] = in[2 * x];
    if (row % 2 != 0) continue;
    const uint8_t* __restrict below = packed.row(std::min(row + 1, height - 1));
    uint8_t* __restrict chroma = nv12.chroma.row(row / 2);
    for (int x = 0, count = nv12.chroma.row_bytes(); x < count; ++x) {
      chroma[x] = static_cast<uint8_t>((in[2 * x + 1] + below[2 * x + 1] + 1) >> 1);
    }
  }
}

}  // namespace npu
