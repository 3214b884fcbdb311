// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>
#include <utility>

#include "npu/base/file.h"

namespace npu {
namespace {
constexpr std::align_val_t cache_line{64};
}

void discard_pages(std::span<uint8_t> bytes) {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* start = bytes.data();
  size_t size = bytes.size();
  if (std::align(page, page, start, size)) madvise(start, size / page * page, MADV_DONTNEED);
}

Memory::Memory(size_t size, std::optional<MemoryKind> kind) : kind_(kind) {
  if (!kind) {
    bytes_ = {static_cast<uint8_t*>(operator new(size, cache_line)), size};
    return;
  }
  descriptor_ = allocate_descriptor(*kind, size);
  void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (mapped == MAP_FAILED) {
    const std::string reason = errno_text();
    close(descriptor_);
    throw Error("cannot map {} bytes of {} memory: {}", size, memory_kind_names.of(*kind), reason);
  }
  bytes_ = {static_cast<uint8_t*>(mapped), size};
}

Memory::~Memory() {
  if (kind_) {
    munmap(bytes_.data(), bytes_.size());
    close(descriptor_);
  } else {
    // glibc never trims the end of a thread's heap, where large blocks end up.
    discard_pages(bytes_);
    operator delete(bytes_.data(), cache_line);
  }
}

void Memory::set_writing(bool writing) const {
  if (kind_) npu::set_writing(*kind_, descriptor_, writing);
}

std::shared_ptr<Memory> MemoryPool::acquire(size_t size) {
  if (std::exchange(size_, size) != size) blocks_ = {};
  return blocks_.acquire(size, kind_);
}

}  // namespace npu
