// SPDX-License-Identifier: LGPL-2.1-or-later
#include "arena.h"

#include <sys/mman.h>

namespace npu {

Arena::Arena() {
  constexpr size_t reserved = size_t{sizeof(void*) < 8 ? 128 : 1024} << 20;
  void* range = mmap(nullptr, reserved, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (range == MAP_FAILED) return;
  begin_ = static_cast<uint8_t*>(range);
  end_ = begin_ + reserved;
}

Arena::~Arena() {
  if (begin_) munmap(begin_, end_ - begin_);
}

void* Arena::fastMalloc(size_t size) {
  // Kernels read a little past the end.
  const auto wanted = static_cast<ptrdiff_t>(ncnn::alignSize(size + NCNN_MALLOC_OVERREAD, 64));
  const std::scoped_lock held(lock_);
  uint8_t* gap = begin_;
  for (const auto& [start, end] : taken_) {
    if (start - gap >= wanted) break;
    gap = end;
  }
  if (wanted <= 0 || end_ - gap < wanted) return ncnn::fastMalloc(size);
  taken_[gap] = gap + wanted;
  return gap;
}

void Arena::fastFree(void* block) {
  const std::scoped_lock held(lock_);
  if (taken_.erase(static_cast<uint8_t*>(block)) == 0) ncnn::fastFree(block);
}

}  // namespace npu
