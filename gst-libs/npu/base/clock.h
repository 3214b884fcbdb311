// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace npu {

using Clock = std::chrono::steady_clock;

inline double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

/// Milliseconds since 1970.
inline int64_t wall_time() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

/// The CPU time used by the calling thread, or by all threads with CLOCK_PROCESS_CPUTIME_ID.
inline Clock::duration cpu_time(clockid_t whose = CLOCK_THREAD_CPUTIME_ID) {
  timespec time{};
  clock_gettime(whose, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace npu
