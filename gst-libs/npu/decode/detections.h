// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <vector>

#include "npu/decode/decoder.h"

namespace npu {

/// Collects a detector's anchors that pass the threshold, and keeps the best of those that overlap.
/// Only they are turned into boxes, so the many below the threshold cost one comparison each.
class Detections {
 public:
  /// Whatever the decoder needs to find an anchor's values again.
  struct Anchor {
    int level;
    int index;
  };

  Detections(const DecoderSpec& spec, float usual_threshold)
      : spec_(&spec), threshold_(spec.threshold.value_or(usual_threshold)) {}

  float threshold() const { return threshold_; }

  void offer(float score, Anchor anchor) {
    // Written so that NaN passes, and is noticed.
    if (!(score < threshold_)) candidates_.emplace_back(score, anchor);
  }

  /// The survivors of non-maximum suppression, best first. `finish` adds labels and landmarks.
  Decoded resolve(const std::function<Box(Anchor)>& box_of,
                  const std::function<void(Anchor, Object&)>& finish);

 private:
  const DecoderSpec* spec_;
  float threshold_;
  std::vector<std::pair<float, Anchor>> candidates_;
};

/// The cells of a feature map with the given stride.
inline Size grid_of(Size input, int stride) {
  return {(input.width + stride - 1) / stride, (input.height + stride - 1) / stride};
}

/// The tensors that are a table of `rows` by `columns`.
std::vector<TensorReader> tables_of(const DecoderInput& input, int rows, int columns);

}  // namespace npu
