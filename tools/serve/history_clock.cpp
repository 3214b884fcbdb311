// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/history_clock.h"

#include <fmt/core.h>
#include <sys/timex.h>

namespace npu {
namespace {

using namespace std::chrono_literals;

constexpr int64_t min_clock_jump = 10s / 1ms;
/// A longer stop cannot be told from a wrong date.
constexpr int64_t max_plausible_downtime = 7 * 24h / 1ms;
/// A time server has set the clock by then, if one ever does.
constexpr Clock::duration clock_settling_time = 1h;
constexpr Clock::duration jump_notice_duration = 10min, clock_record_interval = 10min;

}  // namespace

bool is_clock_synchronised() {
  // The kernel's estimate of the error stands at its limit, 16 s, while nothing corrects the clock.
  constexpr long limit_in_microseconds = 16'000'000;
  timex status{};
  return adjtimex(&status) >= 0 && status.maxerror < limit_in_microseconds;
}

HistoryClock::HistoryClock(const std::optional<History::ClockRecord>& last, const Moment& now)
    : start_(now),
      service_time_at_start_(last ? last->service_time : now.time),
      now_(now),
      steady_since_(now.steady) {
  if (!last) return;
  first_steady_event_ = last->first_steady_event;
  const int64_t stop = now.time - last->time;
  if (stop < -min_clock_jump || stop > max_plausible_downtime) note_jump(stop);
}

void HistoryClock::note_jump(int64_t jump) {
  jump_ = jump;
  steady_since_ = now_.steady;
  first_steady_event_ = INT64_MAX;
  last_stored_.reset();
}

bool HistoryClock::advance(const Moment& now, int64_t next_event) {
  const int64_t jump = now.time - now_.time - (now.steady - now_.steady) / 1ms;
  now_ = now;
  if (std::abs(jump) > min_clock_jump) note_jump(jump);
  // Events with the old clock's times may be on their way for a while.
  if (first_steady_event_ == INT64_MAX && now.steady - steady_since_ >= clock_settling_time)
    first_steady_event_ = next_event;
  if (last_stored_ && now.steady - *last_stored_ < clock_record_interval) return false;
  last_stored_ = now.steady;
  return true;
}

int64_t HistoryClock::service_time(Clock::time_point at) const {
  return service_time_at_start_ + (at - start_.steady) / 1ms;
}

History::ClockRecord HistoryClock::record() const {
  return {now_.time, service_time(now_.steady), first_steady_event_};
}

History::Expiry HistoryClock::expiry(int64_t age) const {
  const bool is_trusted =
      now_.is_synchronised && now_.steady - steady_since_ >= clock_settling_time;
  return {service_time(now_.steady) - age, is_trusted ? now_.time - age : INT64_MIN,
          first_steady_event_};
}

std::string HistoryClock::jump_notice() const {
  if (jump_ == 0 || now_.steady - steady_since_ > jump_notice_duration) return "";
  const int64_t seconds = (std::abs(jump_) + 500) / 1000;
  return fmt::format(
      "The clock has jumped {} {}, so some events may have wrong times. Nothing is erased for it.",
      seconds < 172'800 ? fmt::format("{} s", seconds) : fmt::format("{} days", seconds / 86'400),
      jump_ > 0 ? "ahead" : "back");
}

}  // namespace npu
