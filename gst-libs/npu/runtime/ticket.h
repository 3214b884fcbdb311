// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "npu/ipu/scene.h"
#include "npu/model/model.h"

namespace npu {

using Clock = std::chrono::steady_clock;

inline double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

/// What some inferences cost.
struct Effort {
  uint64_t inferences = 0;
  uint64_t batches = 0;    ///< A batch counts for the frame whose inference leads it.
  uint64_t zero_copy = 0;  ///< Inputs that the runtime read from the frame or a layer as it was.
  uint64_t copies = 0;     ///< Inputs that needed no change, but that the runtime would not take.
  Clock::duration waiting{}, preparing{}, running{};

  Effort& operator+=(const Effort& other);
};

/// The inferences of one frame, on their way through a scheduler. Safe to use from any thread.
class Ticket {
 public:
  Ticket(std::vector<Inference> runs, bool keep_inputs)
      : runs_(std::move(runs)), keep_inputs_(keep_inputs), remaining_(runs_.size()) {}

  /// Whether all have run, or the ticket was cancelled, within `patience`.
  bool wait_for(Clock::duration patience);
  /// Ends every wait. Inferences that have not begun never will.
  void cancel();
  bool cancelled() const;
  /// Once all have run. Throws if one failed.
  std::vector<Inference> take();
  Effort effort() const;
  Clock::time_point finished_at() const;

  // For the scheduler. Each inference is one worker's alone until it calls finish().
  size_t size() const { return runs_.size(); }
  Inference& run(size_t index) { return runs_[index]; }
  bool keeps_inputs() const { return keep_inputs_; }
  void finish(const Effort& effort, const std::string& failure);

 private:
  std::vector<Inference> runs_;
  const bool keep_inputs_;

  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable changed_;
  size_t remaining_;
  bool cancelled_ = false;
  std::string failure_;
  Effort effort_;
  Clock::time_point finished_at_;
};

/// One inference of a ticket.
struct Job {
  std::shared_ptr<Ticket> ticket;
  size_t index;
  std::shared_ptr<const Scene> scene;
  Clock::time_point submitted;

  Inference& inference() const { return ticket->run(index); }
};

}  // namespace npu
