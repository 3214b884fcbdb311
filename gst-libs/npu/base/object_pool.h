// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace npu {

/// A pool of objects that are expensive to create, such as device memory. An object returns to the
/// pool when its last reference is dropped, on any thread. The pool grows rather than blocks.
/// Objects may outlive the pool.
template <class T>
class ObjectPool {
 public:
  /// Returns an idle object, or constructs a new one from `args` if none is idle.
  template <class... Args>
  std::shared_ptr<T> acquire(Args&&... args) {
    std::unique_ptr<T> object = free_list_->take();
    if (!object) {
      object = std::make_unique<T>(std::forward<Args>(args)...);
      ++created_;
    }
    return {object.release(), [weak_free_list = std::weak_ptr(free_list_)](T* released) {
              std::unique_ptr<T> returned(released);
              if (const auto free_list = weak_free_list.lock()) free_list->put(std::move(returned));
            }};
  }

  size_t made() const { return created_; }

 private:
  struct FreeList {
    std::mutex lock;
    std::vector<std::unique_ptr<T>> idle;  // A stack: the last one used may still be in cache.

    std::unique_ptr<T> take() {
      const std::scoped_lock held(lock);
      if (idle.empty()) return nullptr;
      std::unique_ptr<T> last = std::move(idle.back());
      idle.pop_back();
      return last;
    }

    void put(std::unique_ptr<T> object) {
      const std::scoped_lock held(lock);
      idle.push_back(std::move(object));
    }
  };

  size_t created_ = 0;
  std::shared_ptr<FreeList> free_list_ = std::make_shared<FreeList>();
};

}  // namespace npu
