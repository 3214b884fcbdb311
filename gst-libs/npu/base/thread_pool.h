// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace npu {

/// The cores that this process may run on.
int usable_cores();

/// Threads that share one job at a time with the thread that calls them.
class ThreadPool {
 public:
  /// `size` counts the caller, so a crew of one starts no thread.
  explicit ThreadPool(int size);
  ~ThreadPool();

  int size() const { return static_cast<int>(threads_.size()) + 1; }
  /// Calls `job` with each number below size(), and returns when all are done. It must not throw.
  void run(const std::function<void(int)>& job);

 private:
  void serve(int member);

  std::mutex lock_;  // Guards the next four.
  const std::function<void(int)>* job_ = nullptr;
  uint64_t round_ = 0;
  int busy_ = 0;
  bool stopping_ = false;
  std::condition_variable started_, finished_;
  std::vector<std::thread> threads_;
};

}  // namespace npu
