// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/future.h"

namespace npu {

bool InferenceFuture::wait_for(Clock::duration timeout) {
  std::unique_lock held(lock_);
  return changed_.wait_for(held, timeout, [&] { return remaining_ == 0 || cancelled_; });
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

std::vector<Inference> InferenceFuture::take() {
  const std::scoped_lock held(lock_);
  if (!failure_.empty()) throw Error("{}", failure_);
  return std::move(runs_);
}

Clock::time_point InferenceFuture::finished_at() const {
  const std::scoped_lock held(lock_);
  return finished_at_;
}

void InferenceFuture::finish(const std::string& failure) {
  std::unique_lock held(lock_);

  if (failure_.empty()) failure_ = failure;
  if (--remaining_ > 0) return;
  finished_at_ = Clock::now();
  held.unlock();
  changed_.notify_all();
}

}  // namespace npu
