// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/results/results.h"

namespace npu {

/// An object in frame pixels, and the view of the frame that it was found in.
struct ViewDetection {
  Object object;
  size_t view;
  Box seen;  ///< The part of the frame that the view showed.
};

/// Merges the duplicate objects that overlapping views found. Returns the best first.
///
/// Complete detections suppress each other when their intersection over union exceeds `overlap`. A
/// detection that is cut off by the edge of its view is also dropped if another one covers most of
/// it.
std::vector<Object> merge_views(std::vector<ViewDetection> detections, Size frame, float overlap);

}  // namespace npu
