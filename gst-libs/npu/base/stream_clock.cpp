// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/stream_clock.h"

#include <algorithm>

namespace npu {

FrameTime StreamClock::advance(std::optional<double> timestamp, std::optional<double> nominal_step,
                               Clock::time_point arrival) {
  constexpr double longest_usual_gap = 10;
  const double step = nominal_step.value_or(measured_step_);
  const double before = seconds_.value_or(-step);
  seconds_ = before + step;
  if (mark_) ++mark_->frames_since;
  if (timestamp && mark_) {
    const double gap = *timestamp - mark_->timestamp;
    // A long gap is real if the frames are always so far apart, or if as much time has passed here.
    const double waited = std::chrono::duration<double>(arrival - mark_->arrival).count();
    const double limit =
        std::max(longest_usual_gap, 2 * std::max({step * mark_->frames_since, last_gap_, waited}));
    if (gap > 0 && gap <= limit) {
      seconds_ = std::max(before, mark_->seconds + gap);
      measured_step_ = gap / mark_->frames_since;
    }
    last_gap_ = gap;
  }
  if (timestamp) mark_ = {*timestamp, *seconds_, arrival};
  return {*seconds_, static_cast<float>(*seconds_ - before)};
}

}  // namespace npu
