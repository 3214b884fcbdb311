// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <mutex>
#include <span>

#include "npu/runtime/inference.h"

namespace npu {

/// What npuinfer's `stats` property counts. Safe to use from any thread.
class InferStats {
 public:
  void clear();
  void count_late();
  /// Returns true for the first frame whose input needed an avoidable copy.
  bool count_frame(std::span<const Inference> runs);
  GstStructure* structure(Clock::duration latency) const;

 private:
  mutable std::mutex lock_;  // Guards the rest.
  struct Totals {
    uint64_t frames = 0, inferred = 0, late = 0, inferences = 0, batches = 0;
    uint64_t zero_copy = 0, copies = 0;
    Clock::duration waiting{}, preparing{}, running{};
  } totals_;
};

}  // namespace npu
