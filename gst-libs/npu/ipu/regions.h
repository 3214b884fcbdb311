// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/ipu/placement.h"
#include "npu/results/results.h"

namespace npu {

/// Which objects get a crop.
struct CropRules {
  Selection selection;
  float min_size = 0;   ///< Of the shorter side, in pixels.
  int max_objects = 0;  ///< The largest are taken first; 0 takes all.
  float margin = 0;     ///< Added on every side, as a fraction of the box.
};

/// In the order of the objects. Those whose box has no area get none.
std::vector<Region> object_regions(const Results& results, const CropRules& rules);

}  // namespace npu
