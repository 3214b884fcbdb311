// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <mutex>
#include <new>
#include <vector>

#include "npu/base/file.h"

namespace npu {
namespace {
constexpr std::align_val_t cache_line{64};
}

Memory::Memory(size_t size, std::optional<MemoryKind> kind) : kind_(kind) {
  if (!kind) {
    bytes_ = {static_cast<uint8_t*>(operator new(size, cache_line)), size};
    return;
  }
  descriptor_ = allocate_descriptor(*kind, size);
  void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (mapped == MAP_FAILED) {
    const std::string reason = system_reason();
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
    operator delete(bytes_.data(), cache_line);
  }
}

void Memory::set_writing(bool writing) const {
  if (kind_) npu::set_writing(*kind_, descriptor_, writing);
}

struct MemoryPool::Shelf {
  std::optional<MemoryKind> kind;
  std::mutex lock;  // Guards the rest.
  size_t block_size = 0;
  size_t allocations = 0;
  std::vector<std::unique_ptr<Memory>> idle;  // A stack: the last one used may still be in cache.

  std::unique_ptr<Memory> take(size_t size) {
    const std::scoped_lock held(lock);
    if (size != block_size) idle.clear();
    block_size = size;
    if (idle.empty()) {
      ++allocations;
      return std::make_unique<Memory>(size, kind);
    }
    std::unique_ptr<Memory> block = std::move(idle.back());
    idle.pop_back();
    return block;
  }

  void put(std::unique_ptr<Memory> block) {
    const std::scoped_lock held(lock);
    if (block->size() == block_size) idle.push_back(std::move(block));
  }
};

MemoryPool::MemoryPool(std::optional<MemoryKind> kind) : shelf_(std::make_shared<Shelf>()) {
  shelf_->kind = kind;
}

std::shared_ptr<Memory> MemoryPool::acquire(size_t size) {
  return {shelf_->take(size).release(), [home = std::weak_ptr(shelf_)](Memory* released) {
            std::unique_ptr<Memory> block(released);
            if (const auto shelf = home.lock()) shelf->put(std::move(block));
          }};
}

size_t MemoryPool::allocations() const {
  const std::scoped_lock held(shelf_->lock);
  return shelf_->allocations;
}

}  // namespace npu
