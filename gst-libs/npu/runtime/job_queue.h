// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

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
  struct Options {
    int priority = 0;
    /// How long a job may wait for others to fill its batch.
    Clock::duration batch_timeout{};
  };

  JobQueue(int workers, int batch) : workers_(workers), batch_(batch) {}

  /// Streams are told apart by any number of their own.
  void push(uint64_t stream, Options options, std::vector<Job> jobs);
  /// The stream's waiting jobs stop waiting for a full batch.
  void flush_batch(uint64_t stream);
  /// Drops the stream's waiting jobs.
  void forget(uint64_t stream);
  /// Whether one more job would find a request free.
  bool has_room() const;

  /// Waits for a batch. It is empty once the queue is closed. Call done() after each other one.
  std::vector<Job> take();
  void done();
  void close();

 private:
  struct Line {
    Options options;
    std::deque<Job> jobs;
    size_t flushed = 0;  ///< How many of the first jobs are not to wait.
    uint64_t last_turn = 0;
  };

  Clock::time_point release_time() const;
  Line& next_line();

  const size_t workers_;
  const size_t batch_;
  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable changed_;
  std::map<uint64_t, Line> lines_;
  size_t waiting_ = 0;
  size_t busy_ = 0;
  uint64_t turn_ = 0;
  bool closed_ = false;
};

}  // namespace npu
