// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "gst/npu/references.h"
#include "npu/runtime/stream.h"

namespace npu {

/// The frames and serialized events that npuinfer holds, in order of arrival. The streaming thread
/// adds them, and the source pad's task takes them. Closing the queue ends every wait.
class FrameQueue {
 public:
  /// A frame or an event.
  struct Item {
    Event event;
    Buffer frame;
    uint64_t number = 0;
    Clock::time_point arrival;
    std::string dump_folder;                  ///< Empty unless the frame's tensors are to be saved.
    std::shared_ptr<Stream> stream;           ///< The model that was current when the frame came.
    std::shared_ptr<InferenceFuture> future;  ///< Unset for a frame with nothing to infer.
  };

  /// Waits until fewer than `limit` frames are held. Returns false if the queue is closed.
  bool wait_for_room(int limit);
  /// Waits until every item has been pushed downstream. Returns false if the queue is closed.
  bool wait_until_empty();
  /// Whether any held frame still waits for its inferences.
  bool inferring() const;
  bool is_open() const;
  void push(Item item);

  /// Waits for the oldest item, which counts as held until done().
  std::optional<Item> next();
  void done();

  /// Ends every wait, and cancels the inferences of the current item.
  void close();
  /// Drops all items. Neither thread may be using the queue.
  void reset(bool open);

 private:
  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable added_, removed_;
  std::deque<Item> items_;
  bool open_ = false;
  int frames_ = 0;

  struct Current {
    bool is_frame;
    std::shared_ptr<InferenceFuture> future;
  };
  std::optional<Current> current_;
};

}  // namespace npu
