// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/results/results.h"

namespace npu {

/// Turns an object's box clockwise into its corners. The box becomes their upright bounds.
void turn(Object& object, float radians);

/// Removes each turned box that overlaps a better one of its class by `overlap` or more, and then
/// keeps at most `limit`, or all for 0. `objects` has the best first. Returns whether the limit
/// left any out.
bool suppress_turned(std::vector<Object>& objects, float overlap, size_t limit);

}  // namespace npu
