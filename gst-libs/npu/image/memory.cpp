// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/memory.h"

#include <mutex>
#include <new>
#include <vector>

namespace npu {
namespace {
constexpr std::align_val_t cache_line{64};
}

Memory::Memory(size_t size) : bytes_(static_cast<uint8_t*>(operator new(size, cache_line)), size) {}

Memory::~Memory() { operator delete(bytes_.data(), cache_line); }

struct MemoryPool::Shelf {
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
      return std::make_unique<Memory>(size);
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

MemoryPool::MemoryPool() : shelf_(std::make_shared<Shelf>()) {}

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
