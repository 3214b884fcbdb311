// SPDX-License-Identifier: LGPL-2.1-or-later
#include "model/model_loader.h"

#include <utility>

#include "npu/base/background_thread.h"

namespace npu {

using namespace std::chrono_literals;

EngineOptions EngineSettings::engine_options() const {
  return {model,     backend,  device,        parse_backend_options(options),
          threads,   requests, batch_size,    timeout * 1ms,
          precision, reshape,  varying_sizes, load_timeout * 1ms};
}

void ModelLoader::start(const EngineSettings& settings) {
  std::unique_lock held(state_->lock);
  if (state_->load && state_->load->settings == settings) return;
  held.unlock();
  cancel();
  const EngineOptions options = settings.engine_options();
  const Clock::duration limit = options.load_timeout > 0s ? options.load_timeout : forever;
  const auto started = std::make_shared<Load>(Load{settings, Clock::now() + limit});
  held.lock();
  state_->load = started;
  start_detached("npu-load", [state = state_, started, options] {
    try {
      auto stream = std::make_shared<Stream>(options);
      const std::scoped_lock storing(state->lock);
      started->stream = std::move(stream);
    } catch (const std::exception& error) {
      const std::scoped_lock storing(state->lock);
      started->error = Error(kind_of(error, ErrorKind::settings), "{}", error.what());
    }
    state->changed.notify_all();
  });
}

void ModelLoader::cancel() {
  std::shared_ptr<Load> dropped;  // It may own a model, so it is freed without the lock.
  const std::scoped_lock held(state_->lock);
  dropped.swap(state_->load);
  if (dropped && !dropped->stream && !dropped->error) await_detached_at_exit();
  state_->changed.notify_all();
}

void ModelLoader::use(std::shared_ptr<Stream> stream) {
  std::unique_lock held(state_->lock);
  state_->current.swap(stream);
  held.unlock();
  cancel();
}

std::shared_ptr<Stream> ModelLoader::current() const {
  const std::scoped_lock held(state_->lock);
  return state_->current;
}

void ModelLoader::set_interrupted(bool interrupted) {
  const std::scoped_lock held(state_->lock);
  state_->interrupted = interrupted;
  state_->changed.notify_all();
}

std::shared_ptr<Stream> ModelLoader::wait(Clock::duration timeout) const {
  std::shared_ptr<Load> load;
  std::unique_lock held(state_->lock);
  load = state_->load;
  if (!load) return nullptr;
  state_->changed.wait_until(held, std::min(load->deadline, Clock::now() + timeout), [&] {
    return load->stream || load->error || state_->interrupted || state_->load != load;
  });
  if (load->error) throw Error(*load->error);
  if (!load->stream && Clock::now() >= load->deadline) {
    throw Error(ErrorKind::library_init,
                "{} has not loaded after {} ms. Raise the load-timeout property if its runtime "
                "compiles for that long; otherwise the runtime has hung.",
                load->settings.model, load->settings.load_timeout);
  }
  return load->stream;
}

}  // namespace npu
