// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <memory>

#include "npu/base/clock.h"
#include "npu/profile/profile.h"

namespace npu {

/// Percentiles of any number of durations, accurate to 1.6%, in bounded memory.
class Histogram {
 public:
  void add(Clock::duration time);
  DurationStats stats() const;

 private:
  static constexpr int bits = 5;  ///< Bits of precision after a value's leading 1.
  using Octave = std::array<uint64_t, 1 << bits>;

  double percentile(int percent) const;

  std::array<std::unique_ptr<Octave>, 64 - bits> octaves_;
  uint64_t count_ = 0;
  Clock::duration total_{}, longest_{};
};

/// Frame ages over time. The periods double in length whenever there would be too many of them.
class Timeline {
 public:
  void add(double at_seconds, double age_ms);
  /// Returns the periods that have frames.
  std::vector<Period> periods() const;

 private:
  double length_ = 0.01;  ///< The length of a period, in seconds.
  std::vector<Period> periods_;
};

}  // namespace npu
