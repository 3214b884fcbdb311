// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "model/model_frame.h"

namespace npu {

/// The frames and serialized events that a ModelElement holds, and the source pad's task, which
/// pushes them in order of arrival. Closing the queue ends every wait.
class FrameQueue {
 public:
  /// Runs on the task. It finishes a frame, pushes it and returns the flow, and must not throw.
  using PushFrame = std::function<GstFlowReturn(ModelFrame&)>;

  FrameQueue(GstPad* src, PushFrame push_frame) : src_(src), push_frame_(std::move(push_frame)) {}

  /// Opens the queue and starts the task.
  void start();
  /// Closes the queue and waits for the task to pause.
  void pause();
  /// Closes the queue and ends the task.
  void stop();
  /// Drops all items. The task must not be running.
  void clear();
  bool is_open() const;

  /// Waits until fewer than `limit` frames are held. Returns false if the queue is closed.
  bool wait_for_room(int limit);
  /// Waits until every item has been pushed downstream. Returns false if the queue is closed.
  bool wait_until_empty();
  /// Waits for the inferences. Returns none if the queue is closed, and throws if they fail.
  Inferences wait_for(const Stream& stream, const std::shared_ptr<InferenceFuture>& future);

  /// Returns the flow of an earlier frame, if that was not OK.
  GstFlowReturn push(std::unique_ptr<ModelFrame> frame);
  void push(Event event);

 private:
  /// A frame or an event.
  struct Item {
    std::unique_ptr<ModelFrame> frame;
    Event event;
  };

  void close();
  void add(Item item);
  void push_oldest();
  void push_downstream(Event event);

  GstPad* src_;
  PushFrame push_frame_;
  std::atomic<GstFlowReturn> unreported_flow_{GST_FLOW_OK};

  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable added_, removed_;
  std::deque<Item> items_;  ///< The oldest stays here until it has been pushed.
  bool open_ = false;
  std::vector<std::shared_ptr<InferenceFuture>> awaited_;
};

}  // namespace npu
