// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

namespace npu {

/// Memory for a runtime's tensors, for any thread. It takes the lowest gap of a reserved range,
/// whose pages cost nothing until they are touched, so every run touches the same ones.
class Arena {
 public:
  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// On a 64-byte boundary, or null when there is no room.
  void* take(size_t size);
  /// False for a block that came from elsewhere.
  bool put_back(void* block);
  /// Returns the pages between the blocks to the system.
  void trim();

 private:
  uint8_t *begin_ = nullptr, *end_ = nullptr;
  std::mutex lock_;
  std::map<uint8_t*, uint8_t*> taken_;  ///< Starts and ends.
};

}  // namespace npu
