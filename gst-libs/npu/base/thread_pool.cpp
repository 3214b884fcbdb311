// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/thread_pool.h"

#include <sched.h>

namespace npu {

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

ThreadPool::ThreadPool(int size) {
  for (int thread_index = 1; thread_index < size; ++thread_index)
    threads_.emplace_back(&ThreadPool::serve, this, thread_index);
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock held(lock_);
    stopping_ = true;
  }
  started_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(const std::function<void(int)>& job) {
  std::unique_lock held(lock_);
  job_ = &job;
  busy_ = size() - 1;
  ++round_;
  held.unlock();
  started_.notify_all();
  job(0);
  held.lock();
  finished_.wait(held, [&] { return busy_ == 0; });
}

void ThreadPool::serve(int thread_index) {
  std::unique_lock held(lock_);
  for (uint64_t done = 0;; ++done) {
    started_.wait(held, [&] { return stopping_ || round_ > done; });
    if (stopping_) return;
    held.unlock();
    (*job_)(thread_index);
    held.lock();
    if (--busy_ == 0) finished_.notify_one();
  }
}

}  // namespace npu
