// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>

#include "npu/gallery/index.h"
#include "npu/results/impostors.h"

namespace npu {

/// The enrolled person whom a view resembles most.
struct BestMatch {
  Identity nearest;
  /// The similarity, corrected for faces that resemble everybody. Compare this with a threshold.
  float score = 0;
  bool is_tie = false;  ///< Somebody else is nearly as similar.

  bool names(float threshold) const { return score >= threshold && !is_tie; }
};

/// The gallery must not be empty. A score that is far below `least_threshold` is left uncorrected,
/// which saves a search.
BestMatch best_match(const GalleryIndex& gallery, std::span<const float> query,
                     const Impostors& impostors, float least_threshold);

}  // namespace npu
