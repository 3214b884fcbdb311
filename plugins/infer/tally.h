// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <mutex>

#include "npu/runtime/ticket.h"

namespace npu {

/// What npuinfer's `stats` property counts. Safe to use from any thread.
class Tally {
 public:
  void clear();
  void count_late();
  /// `ticket` is null for a frame with no inference. Returns whether it made the first avoidable
  /// copy.
  bool count_frame(const Ticket* ticket);
  GstStructure* structure(Clock::duration latency) const;

 private:
  mutable std::mutex lock_;  // Guards the rest.
  uint64_t frames_ = 0, inferred_ = 0, late_ = 0;
  Effort effort_;
};

}  // namespace npu
