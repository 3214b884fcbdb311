// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/stream.h"

#include <atomic>

namespace npu {

Stream::Stream(const EngineOptions& options)
    : engine_(Engine::open(options)), timeout_(options.timeout) {
  // A simulator takes seconds where its chip takes milliseconds.
  if (engine_->model()->device == simulator_device) timeout_ *= 60;
  static std::atomic<uint64_t> streams{0};
  id_ = ++streams;
}

std::shared_ptr<InferenceFuture> Stream::submit(const std::shared_ptr<const LayeredFrame>& layered,
                                                const std::vector<Region>& regions,
                                                JobOptions options) {
  options.run_timeout = timeout_;
  auto future = std::make_shared<InferenceFuture>(regions.size());
  std::vector<Job> jobs;
  jobs.reserve(regions.size());
  for (const Region& region : regions)
    jobs.push_back({future,
                    jobs.size(),
                    layered,
                    Clock::now(),
                    id_,
                    options,
                    {region, place(engine_->model()->card.input, region)}});
  engine_->queue().push(std::move(jobs));
  return future;
}

void Stream::wait(InferenceFuture& future) const {
  while (!future.wait_for(std::chrono::milliseconds(100))) engine_->supervise(timeout_);
}

}  // namespace npu
