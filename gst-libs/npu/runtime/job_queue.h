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

  /// All the jobs must belong to the same stream.
  void push(std::vector<Job> jobs);
  /// Puts jobs from take() back at the front of the queue. They may belong to different streams.
  void push_front(std::vector<Job> jobs);

  /// Lets the stream's queued jobs run without waiting for a full batch.
  void flush_batch(uint64_t stream);
  /// Drops the stream's waiting jobs.
  void remove_stream(uint64_t stream);
  /// Whether a free request could take one more job.
  bool has_room() const;

  /// Waits for a batch, and returns an empty one once `stop` is set. Call done() after each batch
  /// that is not empty.
  std::vector<Job> take(const std::atomic<bool>& stop);
  void done();
  /// Makes the callers of take() look at their `stop` flags.
  void wake_all();

 private:
  struct StreamQueue {
    std::deque<Job> jobs;
    size_t flushed = 0;  ///< How many jobs at the front do not wait for a full batch.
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
