// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <ncnn/allocator.h>

#include <cstdint>
#include <map>
#include <mutex>

namespace npu {

/// Memory for one request's blobs. ncnn's pools never join free blocks, and so hold twice what a
/// run needs at once. This takes the lowest gap of a reserved range, whose pages cost nothing until
/// they are touched, so every run touches the same ones.
class Arena : public ncnn::Allocator {
 public:
  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() override;

  void* fastMalloc(size_t size) override;
  void fastFree(void* block) override;

 private:
  uint8_t *begin_ = nullptr, *end_ = nullptr;
  std::mutex lock_;                     // Guards the map, against a layer's own threads.
  std::map<uint8_t*, uint8_t*> taken_;  ///< Starts and ends.
};

}  // namespace npu
