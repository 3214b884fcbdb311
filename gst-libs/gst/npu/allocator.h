// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "gst/npu/references.h"
#include "npu/image/descriptors.h"

namespace npu {

/// An allocator of memory that stays mapped: a GstDmaBufAllocator, or for memfd a GstFdAllocator.
ObjectRef<GstAllocator> make_allocator(MemoryKind kind);

/// A stand-in for a buffer of another plugin's DMA-BUFs, whose mappings last as long as those do;
/// null for any other buffer. Cameras map theirs anew for each use, which costs a fault on every
/// page.
Buffer with_persistent_mappings(GstBuffer* buffer, GstMapFlags access);

}  // namespace npu
