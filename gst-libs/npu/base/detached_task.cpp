// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/detached_task.h"

#include <pthread.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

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

void start_detached(const char* name, std::function<void()> work) {
  running_tasks().add(1);
  std::thread([name, run = std::move(work)]() mutable {
    pthread_setname_np(pthread_self(), name);
    std::exchange(run, nullptr)();
    running_tasks().add(-1);
  }).detach();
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
