// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <thread>

#include "npu/base/clock.h"

namespace npu {

/// A named thread whose work may get stuck in a library, as a call to a server or a runtime can. It
/// is left behind if it does not end when asked, so `work` must own everything it uses.
class BackgroundThread {
 public:
  /// Sleeps for the given time. Returns false at once when the thread is asked to stop.
  using Pause = std::function<bool(Clock::duration)>;

  BackgroundThread(const char* name, std::function<void(const Pause&)> work);
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  ~BackgroundThread() { stop(Clock::now() + std::chrono::seconds(1)); }

  /// Asks the thread to end, and waits for that until `deadline`. Later calls do nothing.
  void stop(Clock::time_point deadline);

 private:
  std::promise<void> stop_request_;
  std::future<void> ended_;
  std::thread thread_;
};

/// Runs `work` on a BackgroundThread that nobody waits for. `work` must not throw.
void start_detached(const char* name, std::function<void()> work);

/// Call this after giving up on a task. The process will then wait up to two seconds at exit for
/// unfinished tasks, so that a library is seldom torn down while one of them is inside it.
void await_detached_at_exit();

/// Starts work that the caller may abandon, such as loading a model. Unlike the future of
/// std::async, this one does not wait when it is destroyed. The work must own all that it uses.
template <class Work>
auto run_detached(const char* name, Work work) {
  auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
  auto result = task->get_future().share();
  start_detached(name, [owned = std::move(task)] { (*owned)(); });
  return result;
}

}  // namespace npu
