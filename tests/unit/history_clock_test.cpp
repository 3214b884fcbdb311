// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/history_clock.h"

#include "support/expect.h"

namespace npu {
namespace history_clock_test {

using namespace std::chrono_literals;

constexpr int64_t hour = 3'600'000, day = 24 * hour, stopped_at = 20'000 * day;
constexpr History::ClockRecord last{stopped_at, 500 * day, 7};

HistoryClock::Moment moment(int64_t time, Clock::duration steady) {
  return {time, Clock::time_point(steady), true};
}

TEST(HistoryClock, AStopCountsOnceTheClockHasBeenSteadyForAnHour) {
  const int64_t started = stopped_at + 3 * day;
  HistoryClock clock(last, moment(started, 0h));
  EXPECT_EQ(clock.expiry(day).time, INT64_MIN);
  clock.advance(moment(started + hour, 1h), 20);
  const History::Expiry expiry = clock.expiry(day);
  EXPECT_EQ(expiry.service_time, 499 * day + hour);
  EXPECT_EQ(expiry.time, started + hour - day);
  EXPECT_EQ(expiry.first_steady_event, 7);
  EXPECT_EQ(clock.jump_notice(), "");
}

TEST(HistoryClock, AStopDoesNotCountWithoutATimeServer) {
  const int64_t started = stopped_at + 5 * day;
  HistoryClock clock(last, moment(started, 0h));
  clock.advance({started + 2 * hour, Clock::time_point(2h), false}, 20);
  EXPECT_EQ(clock.expiry(day).time, INT64_MIN);
}

TEST(HistoryClock, EventsFromBeforeALastingJumpAgeOnlyWhileTheServiceRuns) {
  for (const int64_t jump : {365 * day, -stopped_at}) {
    for (const bool while_stopped : {false, true}) {
      HistoryClock clock(last, moment(stopped_at + (while_stopped ? jump : 0), 0h));
      EXPECT_TRUE(clock.advance(moment(stopped_at + jump, 0h), 20));
      EXPECT_THAT(clock.jump_notice(), HasSubstr(jump > 0 ? "365 days ahead" : "20000 days back"));
      EXPECT_EQ(clock.record().first_steady_event, INT64_MAX);
      clock.advance(moment(stopped_at + jump + 2 * hour, 2h), 30);
      EXPECT_EQ(clock.expiry(day).service_time, 499 * day + 2 * hour);
      EXPECT_EQ(clock.expiry(day).first_steady_event, 30);
      EXPECT_EQ(clock.jump_notice(), "");
    }
  }
}

}  // namespace history_clock_test
}  // namespace npu
