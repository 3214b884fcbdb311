// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace npu {

/// Lends out things that are costly to make, such as a device's memory, and takes them back when
/// their last user lets go, on any thread. It grows rather than blocks. What it lent may outlive
/// it.
template <class Thing>
class ObjectPool {
 public:
  /// The arguments make a new one if none is idle.
  template <class... Args>
  std::shared_ptr<Thing> acquire(Args&&... args) {
    std::unique_ptr<Thing> thing = free_list_->take();
    if (!thing) {
      thing = std::make_unique<Thing>(std::forward<Args>(args)...);
      ++made_;
    }
    return {thing.release(), [home = std::weak_ptr(free_list_)](Thing* released) {
              std::unique_ptr<Thing> back(released);
              if (const auto free_list = home.lock()) free_list->put(std::move(back));
            }};
  }

  size_t made() const { return made_; }

 private:
  struct FreeList {
    std::mutex lock;
    std::vector<std::unique_ptr<Thing>> idle;  // A stack: the last one used may still be in cache.

    std::unique_ptr<Thing> take() {
      const std::scoped_lock held(lock);
      if (idle.empty()) return nullptr;
      std::unique_ptr<Thing> last = std::move(idle.back());
      idle.pop_back();
      return last;
    }

    void put(std::unique_ptr<Thing> thing) {
      const std::scoped_lock held(lock);
      idle.push_back(std::move(thing));
    }
  };

  size_t made_ = 0;
  std::shared_ptr<FreeList> free_list_ = std::make_shared<FreeList>();
};

}  // namespace npu
