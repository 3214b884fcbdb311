// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/base/enum_names.h"

// Memory that has a file descriptor, so that devices can share it.
namespace npu {

/// In order of preference. All but memfd are DMA-BUFs.
enum class MemoryKind { dma_heap, udmabuf, drm, memfd };

inline constexpr EnumNames<MemoryKind, 4> memory_kind_names{
    {"dma-heap", "udmabuf", "drm", "memfd"}};

/// What a back end requires of a picture to read it without a copy.
struct MemoryNeeds {
  bool descriptors = false;
  int alignment = 16;  ///< Stride alignment in bytes; a power of two.
};

/// The interface of the dmabuf module.
class DeviceMemory {
 public:
  static constexpr const char* module_kind = "memory";

  virtual ~DeviceMemory() = default;

  /// Returns a DMA-BUF descriptor, which the caller closes. Throws with the reason if the kernel
  /// does not offer that kind.
  virtual int allocate(MemoryKind kind, size_t size) = 0;
  /// Whether the processor reads that kind through its cache. Graphics memory is many times slower.
  virtual bool cached(MemoryKind kind) = 0;
  /// Call this with true before the CPU writes to the memory, and with false afterwards.
  virtual void set_writing(int descriptor, bool writing) = 0;
};

/// Returns a descriptor, which the caller closes. Throws if that kind is not available.
int allocate_descriptor(MemoryKind kind, size_t size);

void set_writing(MemoryKind kind, int descriptor, bool writing);

/// The kind that GST_NPU_MEMORY names, or else the first that works. Uncached memory is chosen only
/// if `for_device` is set.
MemoryKind best_memory_kind(bool for_device);

}  // namespace npu
