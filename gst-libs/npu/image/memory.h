// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace npu {

/// A block of bytes on a 64-byte boundary.
class Memory {
 public:
  explicit Memory(size_t size);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  uint8_t* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

 private:
  std::span<uint8_t> bytes_;
};

/// Recycles blocks of one size. It grows rather than blocks, because a sink may keep a frame, and
/// what rides on it, for as long as it likes. Blocks may outlive the pool, on any thread.
class MemoryPool {
 public:
  MemoryPool();

  /// Asking for another size than last time drops the idle blocks.
  std::shared_ptr<Memory> acquire(size_t size);
  /// How many blocks it has had to allocate.
  size_t allocations() const;

 private:
  struct Shelf;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace npu
