// SPDX-License-Identifier: LGPL-2.1-or-later
#include "infer/model_loader.h"

#include <utility>

#include "npu/base/detached_task.h"

namespace npu {

using namespace std::chrono_literals;

namespace {

/// The fields that engine_options() reads.
auto engine_fields(auto& of) {
  return std::tie(of.model, of.backend, of.device, of.options, of.threads, of.requests,
                  of.batch_size, of.timeout);
}

}  // namespace

EngineOptions engine_options(const InferSettings& settings) {
  return {settings.model,      settings.backend,
          settings.device,     parse_backend_options(settings.options),
          settings.threads,    settings.requests,
          settings.batch_size, settings.timeout * 1ms};
}

bool same_engine(const InferSettings& a, const InferSettings& b) {
  return engine_fields(a) == engine_fields(b);
}

InferSettings with_engine_of(InferSettings settings, const InferSettings& loaded) {
  engine_fields(settings) = engine_fields(loaded);
  return settings;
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
