// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "gst/npu/frame.h"

namespace npu {

/// Buffers for pictures that an element makes itself. The pool grows as needed and never blocks.
class FramePool {
 public:
  /// Returns a buffer that `draw` has filled, with the timing and flags of `like`.
  template <class Draw>
  Buffer make(const GstVideoInfo& info, GstBuffer* like, const Draw& draw) {
    Buffer buffer = acquire(info, like);
    draw(MappedFrame(buffer.get(), info, GST_MAP_READWRITE).image());
    return buffer;
  }

  /// Allocates later buffers in memory that a back end with these needs can read.
  void set_memory_needs(MemoryNeeds needs);

 private:
  Buffer acquire(const GstVideoInfo& info, GstBuffer* like);
  static void close(GstBufferPool* pool);

  Handle<GstBufferPool, close> pool_;
  ObjectRef<GstAllocator> allocator_;
  size_t size_ = 0;
};

/// Copies the metas of `from` to `to`, except those that describe its memory. Unless `same_picture`
/// is set, it also leaves out those that describe its geometry.
void copy_metas(GstBuffer* from, GstBuffer* to, bool same_picture);

}  // namespace npu
