// SPDX-License-Identifier: LGPL-2.1-or-later
#include "infer/tally.h"

#include "base/property.h"

namespace npu {

void Tally::clear() {
  const std::scoped_lock held(lock_);
  frames_ = inferred_ = late_ = 0;
  effort_ = {};
}

void Tally::count_late() {
  const std::scoped_lock held(lock_);
  ++late_;
}

bool Tally::count_frame(const Ticket* ticket) {
  const std::scoped_lock held(lock_);
  ++frames_;
  if (!ticket) return false;
  ++inferred_;
  const bool had_copied = effort_.copies > 0;
  effort_ += ticket->effort();
  return !had_copied && effort_.copies > 0;
}

GstStructure* Tally::structure(Clock::duration latency) const {
  const std::scoped_lock held(lock_);
  const auto mean_ms = [&](Clock::duration total) {
    return milliseconds(total) / static_cast<double>(std::max<uint64_t>(effort_.inferences, 1));
  };
  return make_structure("npuinfer-stats",
                        {{"frames", frames_},
                         {"inferred", inferred_},
                         {"late", late_},
                         {"inferences", effort_.inferences},
                         {"batches", effort_.batches},
                         {"zero-copy", effort_.zero_copy},
                         {"copies", effort_.copies}},
                        {{"wait-ms", mean_ms(effort_.waiting)},
                         {"prepare-ms", mean_ms(effort_.preparing)},
                         {"run-ms", mean_ms(effort_.running)},
                         {"latency-ms", milliseconds(latency)}});
}

}  // namespace npu
