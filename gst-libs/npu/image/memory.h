// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "npu/base/object_pool.h"
#include "npu/image/descriptors.h"

namespace npu {

/// Returns the whole pages among these bytes to the system. They then read as zero.
void discard_pages(std::span<uint8_t> bytes);

/// A block of bytes on a 64-byte boundary: on the heap, or of a kind that has a descriptor.
class Memory {
 public:
  explicit Memory(size_t size, std::optional<MemoryKind> kind = std::nullopt);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  /// -1 on the heap.
  int descriptor() const { return descriptor_; }
  /// Brackets the processor's writes, so that a device then sees them.
  void set_writing(bool writing) const;

 private:
  std::optional<MemoryKind> kind_;
  int descriptor_ = -1;
  std::span<uint8_t> bytes_;
};

/// Recycles blocks of one size, for one thread to fill. It grows rather than blocks, because a sink
/// may keep a frame, and what rides on it, for as long as it likes.
class MemoryPool {
 public:
  explicit MemoryPool(std::optional<MemoryKind> kind = std::nullopt) : kind_(kind) {}

  /// Asking for another size than last time drops the idle blocks.
  std::shared_ptr<Memory> acquire(size_t size);
  /// How many blocks of the present size it has had to allocate.
  size_t allocations() const { return blocks_.made(); }

 private:
  std::optional<MemoryKind> kind_;
  size_t size_ = 0;
  ObjectPool<Memory> blocks_;
};

}  // namespace npu
