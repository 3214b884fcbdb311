// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "npu/runtime/future.h"

namespace npu {

/// The jobs that wait for one model, from any number of streams. A higher priority goes first;
/// streams of one priority take turns, job by job. Safe to use from any thread.
class JobQueue {
 public:
  JobQueue(int workers, int batch) : workers_(workers), batch_(batch) {}

  /// The jobs must all be of one stream.
  void push(std::vector<Job> jobs);
  /// Puts jobs that were taken, of any streams, back at the front.
  void push_front(std::vector<Job> jobs);

  /// The stream's waiting jobs stop waiting for a full batch.
  void flush_batch(uint64_t stream);
  /// Drops the stream's waiting jobs.
  void forget(uint64_t stream);
  /// Whether one more job would find a request free.
  bool has_room() const;

  /// Waits for a batch, and returns an empty one once `stop` is set. Call done() after every other
  /// batch.
  std::vector<Job> take(const std::atomic<bool>& stop);
  void done();
  /// Makes the callers of take() look at their `stop` flags.
  void wake_all();

 private:
  struct StreamQueue {
    std::deque<Job> jobs;
    size_t flushed = 0;  ///< How many of the first jobs are not to wait.
    uint64_t last_turn = 0;
  };

  Clock::time_point release_time() const;
  StreamQueue& next_stream();

  const size_t workers_;
  const size_t batch_;
  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable changed_;
  std::map<uint64_t, StreamQueue> streams_;
  size_t waiting_ = 0;
  size_t busy_ = 0;
  uint64_t turn_ = 0;
};

}  // namespace npu
