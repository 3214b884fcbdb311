// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <vector>

#include "npu/image/perspective.h"

namespace npu {

/// The pixels [begin, end) of row y.
struct PixelRun {
  int y, begin, end;
};

/// Joins runs that touch, even by a corner, into blobs. `runs` are sorted by row and then by
/// column, and so are each blob's. Blobs are in the order of their first pixels.
std::vector<std::vector<PixelRun>> connected_runs(std::span<const PixelRun> runs);

/// The rectangle of least area, at any angle, around the centres of a blob's pixels. Its top edge
/// is the one that points most nearly to the right. It may have no area.
Quad least_rectangle(std::span<const PixelRun> blob);

}  // namespace npu
