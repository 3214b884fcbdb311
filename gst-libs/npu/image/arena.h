// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

namespace npu {

/// A thread-safe allocator for a runtime's tensors. It uses the lowest free gap in a reserved
/// address range, so every run reuses the same pages. Untouched pages use no memory.
class Arena {
 public:
  /// Blocks under `smallest` come from the heap, as do those that the range has no room for.
  explicit Arena(size_t smallest = 0);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Returns a block aligned to 64 bytes, or null when memory has run out.
  void* take(size_t size);
  void release(void* block);
  /// Returns the pages between the blocks to the system.
  void trim();

 private:
  void* take_gap(size_t size);

  size_t smallest_;
  uint8_t *begin_ = nullptr, *end_ = nullptr;
  std::mutex lock_;
  std::map<uint8_t*, uint8_t*> taken_;  ///< Maps each block's start to its end.
};

}  // namespace npu
