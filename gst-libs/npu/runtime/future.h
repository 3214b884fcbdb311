// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "npu/model/model.h"
#include "npu/preprocess/layered_frame.h"

namespace npu {

/// The inferences of one frame, on their way through a scheduler. Safe to use from any thread.
class InferenceFuture {
 public:
  InferenceFuture(std::vector<Inference> runs, bool keep_inputs)
      : runs_(std::move(runs)), keep_inputs_(keep_inputs), remaining_(runs_.size()) {}

  /// Whether all have run, or the ticket was cancelled, within `patience`.
  bool wait_for(Clock::duration timeout);
  /// Ends every wait. Inferences that have not begun never will.
  void cancel();
  bool cancelled() const;
  /// Once all have run. Throws if one failed.
  std::vector<Inference> take();

  Clock::time_point finished_at() const;

  // For the scheduler. Each inference is one worker's alone until it calls finish().
  size_t size() const { return runs_.size(); }
  Inference& run(size_t index) { return runs_[index]; }
  bool keeps_inputs() const { return keep_inputs_; }
  void finish(const std::string& failure);

 private:
  std::vector<Inference> runs_;
  const bool keep_inputs_;

  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable changed_;
  size_t remaining_;
  bool cancelled_ = false;
  std::string failure_;

  Clock::time_point finished_at_;
};

/// One inference of a ticket.
struct Job {
  std::shared_ptr<InferenceFuture> future;
  size_t index;
  std::shared_ptr<const LayeredFrame> layered;
  Clock::time_point submitted;
  int priority = 0;

  Inference& inference() const { return future->run(index); }
};

}  // namespace npu
