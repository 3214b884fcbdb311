// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/future.h"

namespace npu {

bool InferenceFuture::wait_for(Clock::duration timeout) {
  std::unique_lock held(lock_);
  return changed_.wait_for(held, timeout, [&] { return remaining_ == 0 || cancelled_ || error_; });
}

void InferenceFuture::cancel() {
  const std::scoped_lock held(lock_);
  cancelled_ = true;
  changed_.notify_all();
}

bool InferenceFuture::cancelled() const {
  const std::scoped_lock held(lock_);
  return cancelled_;
}

bool InferenceFuture::wanted() const {
  const std::scoped_lock held(lock_);
  return !cancelled_ && !error_;
}

std::vector<Inference> InferenceFuture::take() {
  const std::scoped_lock held(lock_);
  if (error_) throw Error(*error_);
  return std::move(runs_);
}

Clock::time_point InferenceFuture::finished_at() const {
  const std::scoped_lock held(lock_);
  return finished_at_;
}

void InferenceFuture::deliver(size_t index, Inference run) {
  std::unique_lock held(lock_);
  runs_[index] = std::move(run);
  if (--remaining_ > 0) return;
  finished_at_ = Clock::now();
  held.unlock();
  changed_.notify_all();
}

void InferenceFuture::fail(const Error& error) {
  const std::scoped_lock held(lock_);
  if (!error_) error_ = error;
  changed_.notify_all();
}

}  // namespace npu
