// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <vector>

#include "npu/preprocess/resizer.h"
#include "npu/runtime/future.h"
#include "npu/runtime/runtime.h"

namespace npu {

/// Runs batches of jobs on one request: prepares the inputs, runs, and distributes the outputs.
class Worker {
 public:
  /// `fixed_batch` says that the model always takes and returns a full batch.
  Worker(std::unique_ptr<Request> request, const InputSpec& input, bool fixed_batch);

  /// Runs once on whatever the input holds, and returns how long that took.
  Clock::duration warm_up();
  /// Completes each job's inference. Resets a job's `layered` as soon as its input is written.
  void run(std::vector<Job>& jobs);

  void cancel() { request_->cancel(); }

 private:
  bool bind_part(const LayeredFrame& layered, Placement& placement, int item);
  InputPath prepare(Job& job, int item);

  std::unique_ptr<Request> request_;
  InputSpec input_;
  int capacity_;
  bool fixed_batch_;
  std::vector<TensorResizer> resizers_;
};

}  // namespace npu
