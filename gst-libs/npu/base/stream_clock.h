// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>

#include "npu/base/clock.h"

namespace npu {

struct FrameTime {
  double seconds;  ///< Since the first frame. It never goes back.
  float step;      ///< Since the frame before.
};

/// Measures the time between frames by their timestamps. Where a timestamp is missing, stands still
/// or jumps, it counts the length of one frame instead.
class StreamClock {
 public:
  /// `nominal_step` is the length of a frame according to the stream, if it says.
  FrameTime advance(std::optional<double> timestamp, std::optional<double> nominal_step,
                    Clock::time_point arrival = Clock::now());

 private:
  /// The last frame that had a timestamp.
  struct Mark {
    double timestamp, seconds;
    Clock::time_point arrival;
    int frames_since = 0;
  };

  std::optional<double> seconds_;
  std::optional<Mark> mark_;
  double measured_step_ = 1.0 / 30;
  double last_gap_ = 0;  ///< Between the last two timestamps, even if it was a jump.
};

}  // namespace npu
