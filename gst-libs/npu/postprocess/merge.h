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

/// Objects that overlapping views each found become one. Best first.
///
/// Whole sightings suppress each other by `overlap`, as intersection over union. One that the edge
/// of its view cut through yields to any other that holds most of it.
std::vector<Object> merge_views(std::vector<ViewDetection> detections, Size frame, float overlap);

}  // namespace npu
