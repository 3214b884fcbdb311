// SPDX-License-Identifier: LGPL-2.1-or-later
#include "infer/stats.h"

#include "base/property.h"

namespace npu {

void InferStats::clear() {
  const std::scoped_lock held(lock_);
  totals_ = {};
}

void InferStats::count_late() {
  const std::scoped_lock held(lock_);
  ++totals_.late;
}

bool InferStats::count_frame(std::span<const Inference> runs) {
  const std::scoped_lock held(lock_);
  ++totals_.frames;
  totals_.inferred += runs.empty() ? 0 : 1;
  totals_.inferences += runs.size();
  const bool had_copied = totals_.copies > 0;
  for (const Inference& run : runs) {
    const Timing& timing = run.timing;
    totals_.batches += timing.leads_batch ? 1 : 0;
    totals_.zero_copy += timing.input == InputPath::zero_copy ? 1 : 0;
    totals_.copies += timing.input == InputPath::copied ? 1 : 0;
    totals_.waiting += timing.waiting();
    totals_.preparing += timing.preparing();
    totals_.running += timing.running();
  }
  return !had_copied && totals_.copies > 0;
}

GstStructure* InferStats::structure(Clock::duration latency) const {
  const std::scoped_lock held(lock_);
  const auto mean_ms = [&](Clock::duration total) {
    return milliseconds(total) / static_cast<double>(std::max<uint64_t>(totals_.inferences, 1));
  };
  return make_structure("npuinfer-stats",
                        {{"frames", totals_.frames},
                         {"inferred", totals_.inferred},
                         {"late", totals_.late},
                         {"inferences", totals_.inferences},
                         {"batches", totals_.batches},
                         {"zero-copy", totals_.zero_copy},
                         {"copies", totals_.copies}},
                        {{"wait-ms", mean_ms(totals_.waiting)},
                         {"prepare-ms", mean_ms(totals_.preparing)},
                         {"run-ms", mean_ms(totals_.running)},
                         {"latency-ms", milliseconds(latency)}});
}

}  // namespace npu
