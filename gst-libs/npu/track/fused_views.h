// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <deque>
#include <vector>

#include "npu/results/embedding.h"

namespace npu {

/// The latest views of one track, as one embedding.
class FusedViews {
 public:
  /// A view that does not resemble the earlier ones replaces them, since the track may have gone
  /// over to somebody else. Returns whether the earlier ones were kept. `weight` is above 0.
  bool add(const Embedding& view, float weight);

  bool resembles(const Embedding& view) const;

  bool empty() const { return views_.empty(); }
  /// The views' weighted mean, scaled to length 1, with the quality of the best. There must be a
  /// view.
  const Embedding& fused() const { return fused_; }
  /// The length that the mean had: 1 if all views are the same, and less the more they differ.
  float agreement() const { return agreement_; }
  /// The sum of the weights.
  float weight() const { return weight_; }

 private:
  struct View {
    std::vector<float> values;
    float weight;
  };

  std::deque<View> views_;
  Embedding fused_;
  float agreement_ = 0, weight_ = 0;
};

}  // namespace npu
