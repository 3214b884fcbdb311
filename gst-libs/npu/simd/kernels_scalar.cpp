// SPDX-License-Identifier: LGPL-2.1-or-later
// The reference for every SIMD target: the same arithmetic, one sample at a time.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>

#include "npu/simd/exponential.h"
#include "npu/simd/kernels.h"

namespace npu {
namespace {

/// a * b / 2^15, rounded: one instruction on x86 and on Arm.
int mul_q15(int a, int b) { return (a * b + (1 << 14)) >> 15; }

/// Two neighbours mixed with 7-bit weights, times -128. The weights are negated because x86
/// multiplies unsigned pixels by signed bytes, which reach -128 but not 128.
int mix_across(int left, int right, int right_weight) {
  return -(left * (128 - right_weight) + right * right_weight);
}

/// Two results of mix_across mixed by a Q15 weight. The second multiply divides by -128 and rounds.
uint8_t mix_down(int top, int bottom, int down) {
  return static_cast<uint8_t>(mul_q15(top + mul_q15(bottom - top, down), -256));
}

template <int channels>
void halve(const Plane& source, const Plane& out) {
  for (int y = 0; y < out.size.height; ++y) {
    const uint8_t* top = source.row(2 * y);
    const uint8_t* bottom = source.row(2 * y + 1);
    uint8_t* row = out.row(y);
    for (int i = 0, bytes = out.row_bytes(); i < bytes; ++i) {
      const int at = 2 * i - i % channels;
      const int sum = top[at] + top[at + channels] + bottom[at] + bottom[at + channels];
      row[i] = static_cast<uint8_t>((sum + 2) >> 2);
    }
  }
}

void scale(const Plane& source, const RowTap* rows, const Taps& taps, const Plane& out) {
  const int32_t* lefts = taps.left.data();
  const int8_t* weights = taps.weights.data();
  for (int y = 0; y < out.size.height; ++y) {
    const uint8_t* top = source.row(rows[y].top);
    const uint8_t* bottom = source.row(rows[y].bottom);
    uint8_t* row = out.row(y);
    for (int i = 0, count = taps.bytes, next = taps.to_right, down = rows[y].down; i < count; ++i) {
      const int left = lefts[i];
      const int weight = -weights[2 * i + 1];
      row[i] = mix_down(mix_across(top[left], top[left + next], weight),
                        mix_across(bottom[left], bottom[left + next], weight), down);
    }
  }
}

void warp(const Plane& source, const Ray& ray, int count, uint8_t* out) {
  const int channels = source.channels;
  const int last_x = source.size.width - 1;
  const int last_y = source.size.height - 1;
  for (int i = 0; i < count; ++i) {
    const auto [ray_x, ray_y] = ray.at(i);
    // Clamp to just short of the last sample, so that there is always one to the right and one
    // below.
    const int x = std::clamp(ray_x, 0, std::max(0, (last_x << 16) - 1));
    const int y = std::clamp(ray_y, 0, std::max(0, (last_y << 16) - 1));
    const int across = ((x & 0xFFFF) + 256) >> 9;
    const int down = (y & 0xFFFF) >> 1;
    const uint8_t* top = source.row(y >> 16);
    const uint8_t* bottom = source.row(std::min((y >> 16) + 1, last_y));
    for (int channel = 0; channel < channels; ++channel) {
      const int left = (x >> 16) * channels + channel;
      const int right = std::min((x >> 16) + 1, last_x) * channels + channel;
      *out++ = mix_down(mix_across(top[left], top[right], across),
                        mix_across(bottom[left], bottom[right], across), down);
    }
  }
}

// Levels are shifted left by 7 and gains are in Q13, so a Q15 product is a level times 32. Chroma
// is centred first. Gains stay under 4 and sums under 1024 levels, so 16 bits hold everything.
void convert(const uint8_t* luma, const uint8_t* chroma, int count, const ColourGains& gains,
             uint8_t* const* out) {
  for (int i = 0; i < count; ++i, chroma += 2) {
    const int y = luma[i] * 128;
    const int u = (chroma[0] - 128) * 128;
    const int v = (chroma[1] - 128) * 128;
    for (size_t channel = 0; channel < 3; ++channel) {
      const ColourGains::Channel& gain = gains.channels[channel];
      const int sum = mul_q15(y, gain.y) + mul_q15(u, gain.u) + mul_q15(v, gain.v) + gain.offset;
      out[channel][i] = static_cast<uint8_t>(std::clamp(sum >> 5, 0, 255));
    }
  }
}

void interleave(const uint8_t* const* rows, int channels, int count, uint8_t* out) {
  for (int i = 0; i < count; ++i) {
    for (int channel = 0; channel < channels; ++channel) *out++ = rows[channel][i];
  }
}

// Subtracting first leaves nothing for a fused multiply-add to round differently.
void normalise_levels(const uint8_t* values, int count, const Normalisation& by, float* out) {
  for (int i = 0; i < count; ++i) {
    const int phase = i % Normalisation::period;
    out[i] = (static_cast<float>(values[i]) - by.mean[phase]) * by.scale[phase];
  }
}

// A background that moves by one level towards each frame approaches the median of the frames.
void subtract_background(const uint8_t* luma, int count, uint8_t threshold,
                         const BackgroundRow& row) {
  for (int i = 0; i < count; ++i) {
    const int level = luma[i], difference = level - row.background[i];
    const bool differs = std::abs(difference) > threshold;
    const bool steady = std::abs(level - row.previous[i]) <= threshold;
    row.age[i] = differs && steady ? row.age[i] + 1 : 0;
    if (row.age[i] >= row.frames_to_settle) row.background[i] = level;
    if (!differs) row.background[i] += std::clamp(difference, -1, 1);
    row.previous[i] = level;
    row.changes[i] += differs ? 1 : 0;
  }
}

int find_at_least(const float* values, int count, const float* thresholds, int32_t* indices) {
  int found = 0;
  for (int at = 0; at < count; ++at) {
    if (!(values[at] < thresholds[at % 4])) indices[found++] = at;
  }
  return found;
}

template <class T>
int find_above(const T* values, int count, const T* thresholds, int32_t* indices) {
  int found = 0;
  for (int at = 0; at < count; ++at) {
    if (values[at] > thresholds[at % (16 / sizeof(T))]) indices[found++] = at;
  }
  return found;
}

void exponentials(float* values, int count) {
  using namespace exponential;
  for (float& value : std::span(values, count)) {
    const float power =
        std::clamp(value * std::numbers::log2e_v<float>, lowest_power, highest_power);
    const float rounded = power + rounder, rest = power - (rounded - rounder);
    float series = coefficients[0];
    for (size_t i = 1; i < coefficients.size(); ++i) series = series * rest + coefficients[i];
    value = series * std::bit_cast<float>((std::bit_cast<uint32_t>(rounded) + 127) << 23);
  }
}

RemainingBoxes suppress(const BoxColumns& boxes, const Box& box, int class_index, float share) {
  RemainingBoxes remaining{0, 0};
  for (int i = 0; i < boxes.count; ++i) {
    const float width =
        std::min(box.right(), boxes.left[i] + boxes.width[i]) - std::max(box.x, boxes.left[i]);
    const float height =
        std::min(box.bottom(), boxes.top[i] + boxes.height[i]) - std::max(box.y, boxes.top[i]);
    if (width > 0 && height > 0 && boxes.class_index[i] == class_index &&
        width * height > share * (boxes.width[i] * boxes.height[i] + box.area()))
      boxes.score[i] = BoxColumns::removed;
    if (boxes.score[i] == BoxColumns::removed) continue;
    if (remaining.count++ == 0 || boxes.score[i] > boxes.score[remaining.best]) remaining.best = i;
  }
  return remaining;
}

Extremes extremes(const float* values, size_t count) {
  Extremes found;
  std::array<float, Extremes::partial_sums> sums{};
  const size_t whole = count / sums.size() * sums.size();
  for (size_t i = 0; i < count; ++i) {
    found.low = std::min(found.low, values[i]);
    found.high = std::max(found.high, values[i]);
    (i < whole ? sums[i % sums.size()] : found.sum) += values[i];
  }
  for (const float sum : sums) found.sum += sum;
  return found;
}

void dot_products(const uint8_t* rows, int blocks, int quads, const int8_t* weights,
                  int32_t* sums) {
  std::fill_n(sums, blocks * Kernels::rows_in_block, 0);
  for (int block = 0; block < blocks; ++block, sums += Kernels::rows_in_block) {
    for (int quad = 0; quad < quads; ++quad) {
      for (int i = 0; i < 4 * Kernels::rows_in_block; ++i)
        sums[i / 4] += *rows++ * weights[4 * quad + i % 4];
    }
  }
}

}  // namespace

ColourGains ColourGains::of(const ColourMap& from_yuv) {
  const auto fixed = [](double value) { return static_cast<int16_t>(std::lround(value)); };
  ColourGains gains;
  for (size_t i = 0; i < 3; ++i) {
    const auto [y, u, v, offset] = from_yuv.rows[i];
    // The offset undoes the centring of chroma, and the added 0.5 rounds the final shift.
    gains.channels[i] = {fixed(y * 8192), fixed(u * 8192), fixed(v * 8192),
                         fixed((offset + 128 * (u + v) + 0.5) * 32)};
  }
  return gains;
}

const Kernels& scalar_kernels() {
  static const Kernels kernels{
      .name = "scalar",
      .halve_luma = halve<1>,
      .halve_chroma = halve<2>,
      .scale = scale,
      .warp_luma = warp,
      .warp_chroma = warp,
      .convert = convert,
      .interleave = interleave,
      .normalise = normalise_levels,
      .subtract_background = subtract_background,
      .find_at_least = find_at_least,
      .find_above = {find_above<uint8_t>, find_above<int8_t>, find_above<uint16_t>,
                     find_above<int16_t>, find_above<int32_t>},
      .exponentials = exponentials,
      .suppress = suppress,
      .extremes = extremes,
      .dot_products = dot_products};
  return kernels;
}

}  // namespace npu
