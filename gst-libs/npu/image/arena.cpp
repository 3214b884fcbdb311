// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/arena.h"

#include <sys/mman.h>

#include <cstdlib>

#include "npu/image/memory.h"

namespace npu {

#ifdef __SANITIZE_ADDRESS__
constexpr size_t reserved_bytes = 0;  // AddressSanitizer watches only the heap.
#else
constexpr size_t reserved_bytes = size_t{sizeof(void*) < 8 ? 128 : 1024} << 20;
#endif

Arena::Arena(size_t smallest) : smallest_(smallest) {
  void* range = mmap(nullptr, reserved_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) return;
  begin_ = static_cast<uint8_t*>(range);
  end_ = begin_ + reserved_bytes;
}

Arena::~Arena() {
  if (begin_) munmap(begin_, end_ - begin_);
}

void* Arena::take(size_t size) {
  if (size > PTRDIFF_MAX / 2) return nullptr;
  // Kernels read up to 64 bytes past the end.
  const size_t padded = (size + 127) / 64 * 64;
  void* block = size < smallest_ ? nullptr : take_gap(padded);
  return block ? block : std::aligned_alloc(64, padded);
}

void* Arena::take_gap(size_t size) {
  const auto wanted = static_cast<ptrdiff_t>(size);
  const std::scoped_lock held(lock_);
  uint8_t* gap = begin_;
  for (const auto& [start, end] : taken_) {
    if (start - gap >= wanted) break;
    gap = end;
  }
  if (end_ - gap < wanted) return nullptr;
  taken_[gap] = gap + wanted;
  return gap;
}

void Arena::release(void* block) {
  const std::scoped_lock held(lock_);
  if (taken_.erase(static_cast<uint8_t*>(block)) == 0) std::free(block);
}

void Arena::trim() {
  const std::scoped_lock held(lock_);
  uint8_t* gap = begin_;
  for (const auto& [start, end] : taken_) {
    discard_pages({gap, start});
    gap = end;
  }
  discard_pages({gap, end_});
}

}  // namespace npu
