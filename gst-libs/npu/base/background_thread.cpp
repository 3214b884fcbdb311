// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/background_thread.h"

#include <pthread.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace npu {
namespace {

struct RunningTasks {
  std::mutex lock;  // Guards the count.
  std::condition_variable changed;
  int count = 0;

  void add(int change) {
    const std::scoped_lock held(lock);
    count += change;
    changed.notify_all();
  }
};

RunningTasks& running_tasks() {
  static auto& instance = *new RunningTasks;  // Never destroyed, since a task may outlive main().
  return instance;
}

}  // namespace

BackgroundThread::BackgroundThread(const char* name, std::function<void(const Pause&)> work) {
  std::promise<void> end;
  ended_ = end.get_future();
  thread_ = std::thread([name, run = std::move(work), stopping = stop_request_.get_future(),
                         ending = std::move(end)]() mutable {
    pthread_setname_np(pthread_self(), name);
    run([&](Clock::duration time) {
      return stopping.wait_for(time) == std::future_status::timeout;
    });
    ending.set_value();
  });
}

void BackgroundThread::stop(Clock::time_point deadline) {
  if (!thread_.joinable()) return;
  stop_request_.set_value();
  ended_.wait_until(deadline) == std::future_status::ready ? thread_.join() : thread_.detach();
}

void start_detached(const char* name, std::function<void()> work) {
  running_tasks().add(1);
  BackgroundThread thread(name, [run = std::move(work)](const BackgroundThread::Pause&) mutable {
    std::exchange(run, nullptr)();
    running_tasks().add(-1);
  });
  thread.stop(Clock::now());
}

void await_detached_at_exit() {
  // Exit handlers run in reverse order, so this one runs before those of the libraries loaded so
  // far.
  [[maybe_unused]] static const int registered = std::atexit([] {
    RunningTasks& tasks = running_tasks();
    std::unique_lock held(tasks.lock);
    tasks.changed.wait_for(held, std::chrono::seconds(2), [&] { return tasks.count == 0; });
  });
}

}  // namespace npu
