// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include "npu/results/results.h"

// The exchange of boxes with other plugins, through GstVideoRegionOfInterestMeta.
namespace npu {

/// A mirror's id is this plus its object's. Converters keep a region's id and lose its parameters,
/// so only the id can tell our own regions from other plugins'.
inline constexpr int first_mirror_id = 0x4E500000;

/// Adds an object for each of other plugins' regions that has none yet.
void adopt_foreign_regions(GstBuffer* buffer, Results& results);

bool same_mirrors(const Results& a, const Results& b);

/// Replaces our mirrors with one for each object that is ours.
void mirror_as_regions(GstBuffer* buffer, const Results& results);

void add_region_mirror(GstBuffer* buffer, const Object& object, Size frame);

}  // namespace npu
