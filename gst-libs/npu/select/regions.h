// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/preprocess/placement.h"
#include "npu/results/results.h"

namespace npu {

/// Which objects get a crop.
struct CropRules {
  Selection selection;
  float min_size = 0;  ///< Of the shorter side, in pixels.

  float margin = 0;  ///< Added on every side, as a fraction of the box.
};

/// The `parts` of a frame, or all of it if there are none but there is a grid. A grid cuts each
/// into columns and rows of tiles that share `overlap` of a side, and keeps the uncut part too, for
/// objects that no tile can hold. Throws for a part outside the frame.
std::vector<Region> fixed_regions(Size frame, std::vector<Rect> parts, Size grid, float overlap);

/// Reads "3x2", or "3" for 3x3.
Size parse_grid(const std::string& text);

/// Makes them crops of the frame's feature maps. Throws if it has none.
void aim_at_features(std::vector<Region>& regions, const Results& results, Pooling pooling);

/// In the order of the objects. Those that are only predicted, or whose box has no area, get none.
std::vector<Region> object_regions(const Results& results, const CropRules& rules);

/// The ids of the selected objects that have no region. `regions` must be in the objects' order.
std::vector<int> withheld_objects(const Results& results, const Selection& selection,
                                  const std::vector<Region>& regions);

}  // namespace npu
