// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "gst/npu/frame.h"

namespace npu {

/// Buffers for pictures that an element makes itself. It grows, and never blocks.
class FramePool {
 public:
  FramePool() = default;
  FramePool(const FramePool&) = delete;
  FramePool& operator=(const FramePool&) = delete;
  ~FramePool() { clear(); }

  /// A buffer with the timing and flags of `like`, which `draw` has filled.
  template <class Draw>
  Buffer make(const GstVideoInfo& info, GstBuffer* like, const Draw& draw) {
    Buffer buffer = acquire(info, like);
    draw(MappedFrame(buffer.get(), info, GST_MAP_READWRITE).image());
    return buffer;
  }

  /// Puts the buffers to come where a back end with these needs can read them.
  void provide_for(MemoryNeeds needs);
  void clear();

 private:
  Buffer acquire(const GstVideoInfo& info, GstBuffer* like);

  ObjectRef<GstBufferPool> pool_;
  ObjectRef<GstAllocator> allocator_;
  size_t size_ = 0;
};

/// Gives `to` the metas of `from` that say nothing of its memory, and unless `same_picture` is set,
/// nothing of its geometry either.
void copy_metas(GstBuffer* from, GstBuffer* to, bool same_picture);

}  // namespace npu
