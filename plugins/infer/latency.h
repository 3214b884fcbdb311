// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <mutex>

#include "npu/runtime/future.h"

namespace npu {

/// How late npuinfer makes frames, and so how many it must be able to hold. Safe to use from any
/// thread.
class LatencyEstimator {
 public:
  struct Options {
    Clock::duration warm_time{};  ///< Of one batch.
    Clock::duration batch_timeout{};
    Clock::duration fixed_latency{};  ///< The user's own figure; 0 leaves it to measurement.
    int in_flight = 1;                ///< Frames that it takes to keep every request busy.
    bool leaky = false;

    bool operator==(const Options&) const = default;
  };

  /// Returns whether the latency changed.
  bool set_options(const Options& options);
  void set_frame_duration(Clock::duration duration);
  /// Notes how long a frame's inferences took. Returns whether the latency changed: it rises at
  /// once, and falls when a spike is long past.
  bool observe(Clock::duration delay);

  Clock::duration latency() const;
  int frames_to_hold() const;
  /// Adds to a latency query that upstream has answered.
  void add_to(GstQuery* query) const;

 private:
  Clock::duration expected() const;

  mutable std::mutex lock_;  // Guards the rest.
  Options options_;
  Clock::duration frame_duration_{};
  Clock::duration latency_{};
  int frames_in_time_ = 0;  ///< Since the latency was last weighed.
  Clock::duration longest_delay_{};
};

}  // namespace npu
