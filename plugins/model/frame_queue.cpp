// SPDX-License-Identifier: LGPL-2.1-or-later
#include "model/frame_queue.h"

#include <algorithm>
#include <utility>

#include "base/element.h"

namespace npu {

void FrameQueue::start() {
  clear();
  {
    const std::scoped_lock held(lock_);
    open_ = true;
  }
  gst_pad_start_task(
      src_, [](gpointer queue) { static_cast<FrameQueue*>(queue)->push_oldest(); }, this, nullptr);
}

void FrameQueue::pause() {
  close();
  gst_pad_pause_task(src_);
}

void FrameQueue::stop() {
  close();
  gst_pad_stop_task(src_);
}

void FrameQueue::close() {
  const std::scoped_lock held(lock_);
  open_ = false;
  for (const auto& future : awaited_) future->cancel();
  added_.notify_all();
  removed_.notify_all();
}

void FrameQueue::clear() {
  std::unique_lock held(lock_);
  const std::deque<Item> dropped = std::exchange(items_, {});
  const auto cancelled = std::exchange(awaited_, {});
  held.unlock();
  unreported_flow_ = GST_FLOW_OK;
  for (const Item& item : dropped) {
    if (item.frame) item.frame->stream->drop_waiting();
  }
}

bool FrameQueue::is_open() const {
  const std::scoped_lock held(lock_);
  return open_;
}

bool FrameQueue::wait_for_room(int limit) {
  std::unique_lock held(lock_);
  const auto is_frame = [](const Item& item) { return item.frame != nullptr; };
  removed_.wait(held, [&] { return !open_ || std::ranges::count_if(items_, is_frame) < limit; });
  return open_;
}

bool FrameQueue::wait_until_empty() {
  std::unique_lock held(lock_);
  removed_.wait(held, [&] { return !open_ || items_.empty(); });
  return open_;
}

Inferences FrameQueue::wait_for(const Stream& stream,
                                const std::shared_ptr<InferenceFuture>& future) {
  {
    const std::scoped_lock held(lock_);
    if (!open_) future->cancel();
    std::erase_if(awaited_, [](const auto& earlier) { return earlier->wait_for({}); });
    awaited_.push_back(future);
  }
  Inferences done{stream.engine().model()};
  with_context(done.model->card.name + " on " + done.model->card.backend, [&] {
    stream.wait(*future);
    if (!future->cancelled()) done.runs = future->take();
  });
  return done;
}

GstFlowReturn FrameQueue::push(std::unique_ptr<ModelFrame> frame) {
  add({.frame = std::move(frame)});
  return unreported_flow_.exchange(GST_FLOW_OK);
}

void FrameQueue::push(Event event) {
  if (event->type == GST_EVENT_SEGMENT) {
    GstFlowReturn ended = GST_FLOW_EOS;  // An EOS flow belongs to the previous segment.
    unreported_flow_.compare_exchange_strong(ended, GST_FLOW_OK);
  }
  add({.event = std::move(event)});
}

void FrameQueue::add(Item item) {
  {
    const std::scoped_lock held(lock_);
    items_.push_back(std::move(item));
  }
  added_.notify_one();
}

void FrameQueue::push_oldest() {
  std::unique_lock held(lock_);
  added_.wait(held, [&] { return !open_ || !items_.empty(); });
  if (!open_) {
    held.unlock();
    gst_pad_pause_task(src_);
    return;
  }
  Item& item = items_.front();
  held.unlock();

  if (item.event) {
    push_downstream(std::move(item.event));
  } else if (const GstFlowReturn flow = push_frame_(*item.frame); flow != GST_FLOW_OK) {
    unreported_flow_ = flow;
  }

  held.lock();
  const Item pushed = std::move(item);  // It may own a model, so it is freed without the lock.
  items_.pop_front();
  held.unlock();
  removed_.notify_one();
}

void FrameQueue::push_downstream(Event event) {
  // After EOS, upstream can no longer receive a flow error and report it, so this element does.
  const GstFlowReturn flow = unreported_flow_;
  if (event->type == GST_EVENT_EOS &&
      (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)) {
    GST_ELEMENT_FLOW_ERROR(GST_PAD_PARENT(src_), flow);
  }
  gst_pad_push_event(src_, event.release());
}

}  // namespace npu
