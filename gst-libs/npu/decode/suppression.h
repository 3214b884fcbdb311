// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/simd/kernels.h"

namespace npu {

/// Non-maximum suppression without sorting. Most boxes are removed by a few others, so it takes the
/// best box, removes those that overlap it, and finds the next best in the same pass.
class Suppression {
 public:
  struct Survivor {
    int index;
    Box box;
  };

  /// Makes room for that many boxes. The caller fills them in, and may write to the padding of
  /// every column but the scores. A score must be finite or BoxColumns::removed.
  const BoxColumns& reset(int count);

  /// Returns the kept boxes, best first; on a tie, the lowest index first. A `limit` of 0 keeps
  /// all. Call it once after each reset().
  std::vector<Survivor> survivors(float overlap, size_t limit);
  /// Whether a box that would have survived was not finite.
  bool found_invalid_box() const { return found_invalid_box_; }
  /// Whether boxes remained when the limit was reached.
  bool reached_limit() const { return reached_limit_; }

 private:
  /// Moves the remaining boxes to the front. Returns the new place of the one at `position`.
  int compact(int position);
  void pad_after(int count);

  std::vector<float> floats_;
  std::vector<int32_t> classes_, indices_;
  BoxColumns boxes_{};
  bool found_invalid_box_ = false, reached_limit_ = false;
};

}  // namespace npu
