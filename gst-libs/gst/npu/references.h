// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include "npu/base/handle.h"

// Smart pointers that own one reference to a GStreamer object.
namespace npu {

inline void unref_mini_object(void* object) {
  gst_mini_object_unref(static_cast<GstMiniObject*>(object));
}

template <class T>
using MiniRef = Handle<T, unref_mini_object>;

template <class T>
using ObjectRef = Handle<T, gst_object_unref>;

using Buffer = MiniRef<GstBuffer>;
using Caps = MiniRef<GstCaps>;
using Event = MiniRef<GstEvent>;
using Query = MiniRef<GstQuery>;

/// Lets metas be added and removed. The pixels are not copied.
inline void make_writable(Buffer& buffer) {
  buffer.reset(gst_buffer_make_writable(buffer.release()));
}

}  // namespace npu
