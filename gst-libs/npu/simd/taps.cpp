// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/simd/taps.h"

#include <algorithm>

namespace npu {
Axis Axis::of(double scale, double offset, int first, int outputs, int samples) {
  return {scale * (first + 0.5) + offset - 0.5, scale, outputs, samples};
}

void Taps::compute(const Axis& axis, int channels) {
  bytes = axis.outputs * channels;
  to_right = axis.samples > 1 ? channels : 0;
  const size_t padded = static_cast<size_t>((bytes + padding - 1) / padding) * padding;
  left.resize(padded);
  weights.resize(2 * padded);
  size_t at = 0;
  for (int output = 0; at < padded; ++output) {
    const int fixed = axis.position(std::min(output, axis.outputs - 1), 7);
    const int sample = std::min(fixed >> 7, std::max(0, axis.samples - 2));
    const int right_weight = fixed - sample * 128;
    for (int channel = 0; channel < channels; ++channel, ++at) {
      left[at] = sample * channels + channel;
      weights[2 * at] = static_cast<int8_t>(right_weight - 128);
      weights[2 * at + 1] = static_cast<int8_t>(-right_weight);
    }
  }
  compute_windows(axis.samples * channels);
}

void Taps::compute_windows(int row_bytes) {
  windows.resize(left.size() / block);
  shuffles.resize(2 * left.size());
  for (size_t at = 0; at < left.size(); ++at) {
    // The last windows are pulled back, so that no load passes the end of the row.
    const int window = std::min(left[at - at % block], row_bytes - 16);
    const int within = left[at] - window;
    if (window < 0 || within + to_right > 15) {
      windows.clear();
      return;
    }
    windows[at / block] = window;
    shuffles[2 * at] = static_cast<uint8_t>(within);
    shuffles[2 * at + 1] = static_cast<uint8_t>(within + to_right);
  }
}

}  // namespace npu
