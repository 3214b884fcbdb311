// SPDX-License-Identifier: LGPL-2.1-or-later
#include "infer/frame_queue.h"

#include <algorithm>

namespace npu {

bool FrameQueue::wait_for_room(int limit) {
  std::unique_lock held(lock_);
  removed_.wait(held, [&] { return !open_ || frames_ < limit; });
  return open_;
}

bool FrameQueue::wait_until_empty() {
  std::unique_lock held(lock_);
  removed_.wait(held, [&] { return !open_ || (items_.empty() && !current_); });
  return open_;
}

bool FrameQueue::inferring() const {
  const auto unfinished = [](const std::shared_ptr<InferenceFuture>& future) {
    return future && !future->wait_for({});
  };
  const std::scoped_lock held(lock_);
  return (current_ && unfinished(current_->future)) ||
         std::ranges::any_of(items_, unfinished, &Item::future);
}

bool FrameQueue::is_open() const {
  const std::scoped_lock held(lock_);
  return open_;
}

void FrameQueue::push(Item item) {
  {
    const std::scoped_lock held(lock_);
    if (item.frame) ++frames_;
    items_.push_back(std::move(item));
  }
  added_.notify_one();
}

std::optional<FrameQueue::Item> FrameQueue::next() {
  std::unique_lock held(lock_);
  added_.wait(held, [&] { return !open_ || !items_.empty(); });
  if (!open_) return std::nullopt;
  Item item = std::move(items_.front());
  items_.pop_front();
  current_ = {item.frame != nullptr, item.future};
  return item;
}

void FrameQueue::done() {
  {
    const std::scoped_lock held(lock_);
    if (current_ && current_->is_frame) --frames_;
    current_.reset();
  }
  removed_.notify_one();
}

void FrameQueue::close() {
  const std::scoped_lock held(lock_);
  open_ = false;
  if (current_ && current_->future) current_->future->cancel();
  added_.notify_all();
  removed_.notify_all();
}

void FrameQueue::reset(bool open) {
  std::unique_lock held(lock_);
  const std::deque<Item> dropped = std::exchange(items_, {});
  frames_ = 0;
  open_ = open;
  held.unlock();
  for (const Item& item : dropped) {
    if (item.stream) item.stream->drop_waiting();
  }
}

}  // namespace npu
