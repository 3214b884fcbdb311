// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include "npu/results/results.h"

// Exchanges boxes with other plugins through GstVideoRegionOfInterestMeta.
namespace npu {

/// A mirror is a region meta that we add for an object. Its id is this value plus the object's id.
/// Converters keep a region's id but drop its parameters, so only the id identifies our regions.
inline constexpr int first_mirror_id = 0x4E500000;

/// Adds an object for each region from another plugin that has no object yet.
void adopt_foreign_regions(GstBuffer* buffer, Results& results);

bool same_mirrors(const Results& a, const Results& b);

/// Replaces all mirrors with a new one for each of our own objects.
void mirror_as_regions(GstBuffer* buffer, const Results& results);

void add_region_mirror(GstBuffer* buffer, const Object& object, Size frame);

}  // namespace npu
