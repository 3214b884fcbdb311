// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/base/clock.h"
#include "npu/publish/history.h"

namespace npu {

/// Whether a time server keeps the wall clock, as the kernel says.
bool is_clock_synchronised();

/// Gives the age of events, whatever is done to the wall clock. Events age while the service runs.
/// Only the wall clock knows how long the service was stopped, so that time counts once the clock
/// is synchronised and has been steady for a while, and not for events from before a jump.
class HistoryClock {
 public:
  /// What the two clocks show at one moment.
  struct Moment {
    int64_t time = wall_time();
    Clock::time_point steady = Clock::now();
    bool is_synchronised = is_clock_synchronised();
  };

  /// `last` is the history's record, if it has one.
  HistoryClock(const std::optional<History::ClockRecord>& last, const Moment& now);

  /// Call this every few seconds. Returns whether record() is due to be stored.
  bool advance(const Moment& now, int64_t next_event);

  int64_t service_time(Clock::time_point at) const;
  History::ClockRecord record() const;
  /// For events that may be `age` milliseconds old.
  History::Expiry expiry(int64_t age) const;
  /// A message about a recent jump of the clock, or empty.
  std::string jump_notice() const;

 private:
  void note_jump(int64_t jump);

  const Moment start_;
  const int64_t service_time_at_start_;
  Moment now_;
  Clock::time_point steady_since_;
  std::optional<Clock::time_point> last_stored_;
  int64_t first_steady_event_ = 0;
  int64_t jump_ = 0;
};

}  // namespace npu
