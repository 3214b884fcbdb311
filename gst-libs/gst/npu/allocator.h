// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "gst/npu/references.h"
#include "npu/image/descriptors.h"

namespace npu {

/// An allocator of memory that stays mapped: a GstDmaBufAllocator, or for memfd a GstFdAllocator.
ObjectRef<GstAllocator> make_allocator(MemoryKind kind);

/// Whether the buffer's pixels are in a DMA-BUF that another plugin allocated.
bool has_foreign_dmabuf(GstBuffer* buffer);

/// For a buffer of another plugin's DMA-BUFs, returns a substitute whose mappings last as long as
/// the DMA-BUFs. Returns null for any other buffer. A camera's buffers are otherwise mapped again
/// for each use, which costs a page fault on every page.
Buffer with_persistent_mappings(GstBuffer* buffer, GstMapFlags access);

}  // namespace npu
