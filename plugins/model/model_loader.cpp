// SPDX-License-Identifier: LGPL-2.1-or-later
#include "model/model_loader.h"

#include <utility>

#include "npu/base/detached_task.h"

namespace npu {

using namespace std::chrono_literals;

EngineOptions EngineSettings::engine_options() const {
  return {model,     backend,  device,       parse_backend_options(options),
          threads,   requests, batch_size,   timeout * 1ms,
          precision, reshape,  varying_sizes};
}

void ModelLoader::start(const EngineOptions& options) {
  clear();
  const std::scoped_lock held(lock_);
  load_ = run_detached("npu-load", [options] {
    return with_kind(ErrorKind::settings, [&] { return std::make_shared<Stream>(options); });
  });
}

void ModelLoader::clear() {
  std::unique_lock held(lock_);
  const Load dropped = std::exchange(load_, {});
  held.unlock();
  if (dropped.valid() && dropped.wait_for(0s) != std::future_status::ready)
    await_detached_at_exit();
}

ModelLoader::Load ModelLoader::current() const {
  const std::scoped_lock held(lock_);
  return load_;
}

std::shared_ptr<Stream> ModelLoader::wait_for(Clock::duration timeout) const {
  const Load load = current();
  return load.valid() && load.wait_for(timeout) == std::future_status::ready ? load.get() : nullptr;
}

std::shared_ptr<Stream> ModelLoader::wait_while(const std::function<bool()>& keep_waiting) const {
  std::shared_ptr<Stream> stream = wait_for(0s);
  while (!stream && started() && keep_waiting()) stream = wait_for(10ms);
  return stream;
}

}  // namespace npu
