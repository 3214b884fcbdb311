// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "npu/preprocess/layered_frame.h"
#include "npu/runtime/inference.h"

namespace npu {

/// The inferences of one frame, which workers deliver one by one. Safe to use from any thread.
class InferenceFuture {
 public:
  explicit InferenceFuture(size_t count) : runs_(count), remaining_(count) {}

  /// Returns whether the future finished, failed or was cancelled within `timeout`.
  bool wait_for(Clock::duration timeout);
  /// Wakes all waiters. Inferences that have not started will not run.
  void cancel();
  bool cancelled() const;
  /// Whether its remaining inferences are still worth running.
  bool wanted() const;

  /// Call this after the future has finished. Throws if it has failed.
  std::vector<Inference> take();
  Clock::time_point finished_at() const;

  // The worker pool calls these.
  void deliver(size_t index, Inference run);
  void fail(const Error& error);

 private:
  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable changed_;
  std::vector<Inference> runs_;
  size_t remaining_;
  bool cancelled_ = false;
  std::optional<Error> error_;
  Clock::time_point finished_at_;
};

/// How a stream wants its jobs to be run.
struct JobOptions {
  int priority = 0;
  Clock::duration batch_timeout{};  ///< How long a job may wait for others to fill its batch.
  bool keep_inputs = false;
  Clock::duration run_timeout{};  ///< After this long a run counts as hung. 0 means never.
};

/// One inference that is waiting or running.
struct Job {
  std::shared_ptr<InferenceFuture> future;
  size_t index;  ///< The job's index in the future.
  std::shared_ptr<const LayeredFrame> layered;
  Clock::time_point submitted;
  uint64_t stream = 0;
  JobOptions options;
  Inference inference;      ///< Holds the region and placement. The worker adds the rest.
  bool runs_alone = false;  ///< The job was in a batch that hung, so it joins no other.
};

}  // namespace npu
