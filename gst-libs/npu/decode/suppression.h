// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "npu/image/geometry.h"

namespace npu {

using Four = float __attribute__((vector_size(16)));
using FourWhole = int32_t __attribute__((vector_size(16)));

struct FourBoxes {
  Four left, top, width, height;
};

/// Non-maximum suppression with no sorting. Most boxes fall to a few, so it takes the best, strikes
/// out what that hides, four at a time, and finds the next best in the same pass.
class Suppression {
 public:
  struct Survivor {
    int index;
    Box box;
  };

  /// Only boxes of one kind hide each other. A score is finite, or `struck` for no box.
  struct Group : FourBoxes {
    Four score;
    FourWhole kind, index;
  };
  static constexpr float struck = -std::numeric_limits<float>::infinity();

  explicit Suppression(std::span<Group> groups) : groups_(groups) {}

  /// The best first, and of equals the lowest index. `most` is 0 for all. Call it once.
  std::vector<Survivor> survivors(float overlap, size_t most);
  /// Some box that would have survived was not finite.
  bool met_garbage() const { return met_garbage_; }

 private:
  /// Returns the best score that is left, and how many are.
  std::pair<float, size_t> strike_out(const Box& box, int kind, float share);
  void close_gaps();
  std::span<Group> groups_;
  bool met_garbage_ = false;
};

}  // namespace npu
