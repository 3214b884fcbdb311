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

/// A block of bytes aligned to 64. It is on the heap, or has a file descriptor if `kind` is set.
class Memory {
 public:
  explicit Memory(size_t size, std::optional<MemoryKind> kind = std::nullopt);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  /// Returns -1 for heap memory.
  int descriptor() const { return descriptor_; }
  /// Call this with true before the CPU writes and with false after, so that devices see the data.
  void set_writing(bool writing) const;

 private:
  std::optional<MemoryKind> kind_;
  int descriptor_ = -1;
  std::span<uint8_t> bytes_;
};

/// Recycles blocks of one size. Only one thread may call acquire(). The pool grows rather than
/// blocks, because a sink may keep a frame and its metadata for any length of time.
class MemoryPool {
 public:
  explicit MemoryPool(std::optional<MemoryKind> kind = std::nullopt) : kind_(kind) {}

  /// If `size` differs from that of the previous call, the idle blocks are freed.
  std::shared_ptr<Memory> acquire(size_t size);
  /// The number of blocks of the current size that have been allocated.
  size_t allocations() const { return blocks_.made(); }

 private:
  std::optional<MemoryKind> kind_;
  size_t size_ = 0;
  ObjectPool<Memory> blocks_;
};

}  // namespace npu
