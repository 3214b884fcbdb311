// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace npu {

/// The number of cores that this process may run on.
int usable_cores();

/// Runs one job at a time on several threads, including the calling thread.
class ThreadPool {
 public:
  /// `size` includes the calling thread, so a pool of size 1 starts no thread.
  explicit ThreadPool(int size);
  ~ThreadPool();

  int size() const { return static_cast<int>(threads_.size()) + 1; }
  /// Calls `job` with each number below size(), and returns when all are done. `job` must not
  /// throw.
  void run(const std::function<void(int)>& job);

 private:
  void serve(int thread_index);

  std::mutex lock_;  // Guards the next four members.
  const std::function<void(int)>* job_ = nullptr;
  uint64_t round_ = 0;
  int busy_ = 0;
  bool stopping_ = false;
  std::condition_variable started_, finished_;
  std::vector<std::thread> threads_;
};

}  // namespace npu
