// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/profile/statistics.h"

#include <algorithm>
#include <bit>

namespace npu {
namespace {

constexpr size_t max_periods = 256;

void merge(Period& into, const Period& other) {
  if (other.frames == 0) return;
  into.frames += other.frames;
  into.mean_ms += (other.mean_ms - into.mean_ms) * static_cast<double>(other.frames) /
                  static_cast<double>(into.frames);
  into.max_ms = std::max(into.max_ms, other.max_ms);
}

}  // namespace

// Octave 0 counts single nanoseconds. Octave n + 1 starts at 2^(bits + n), in steps of 2^n.
void Histogram::add(Clock::duration time) {
  time = std::max(time, Clock::duration());
  const auto value = static_cast<uint64_t>(time.count());
  const int octave = std::max(0, static_cast<int>(std::bit_width(value)) - bits);
  if (!octaves_[octave]) octaves_[octave] = std::make_unique<Octave>();
  ++(*octaves_[octave])[(value >> std::max(0, octave - 1)) % (1 << bits)];
  ++count_;
  total_ += time;
  longest_ = std::max(longest_, time);
}

double Histogram::percentile(int percent) const {
  const uint64_t rank = (count_ * percent + 99) / 100;
  uint64_t seen = 0;
  for (size_t octave = 0; octave < octaves_.size(); ++octave) {
    for (int64_t step = 0; octaves_[octave] && step < 1 << bits; ++step) {
      seen += (*octaves_[octave])[step];
      if (seen < rank) continue;
      const int64_t width = int64_t{1} << (octave == 0 ? 0 : octave - 1);
      const int64_t middle = octave == 0 ? step : (step + (1 << bits)) * width + width / 2;
      return milliseconds(std::min(Clock::duration(middle), longest_));
    }
  }
  return 0;
}

DurationStats Histogram::stats() const {
  return {count_,         percentile(50),         percentile(95),
          percentile(99), milliseconds(longest_), milliseconds(total_)};
}

void Timeline::add(double at_seconds, double age_ms) {
  for (; at_seconds >= length_ * max_periods; length_ *= 2) {
    std::vector<Period> longer((periods_.size() + 1) / 2);
    for (size_t i = 0; i < periods_.size(); ++i) merge(longer[i / 2], periods_[i]);
    periods_ = std::move(longer);
  }
  const auto index = static_cast<size_t>(std::max(0.0, at_seconds) / length_);
  periods_.resize(std::max(periods_.size(), index + 1));
  merge(periods_[index], {0, 1, age_ms, age_ms});
}

std::vector<Period> Timeline::periods() const {
  std::vector<Period> filled;
  for (size_t i = 0; i < periods_.size(); ++i) {
    if (periods_[i].frames == 0) continue;
    filled.push_back(periods_[i]);
    filled.back().start_s = static_cast<double>(i) * length_;
  }
  return filled;
}

}  // namespace npu
