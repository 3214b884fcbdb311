// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include "npu/image/descriptors.h"

// Our part in an allocation query that downstream has already seen.
namespace npu {

/// Offers a pool of frames that have descriptors. It goes before a pool of downstream's only for a
/// back end that reads descriptors. Its strides are aligned if both source and downstream use video
/// meta.
void offer_pool(GstQuery* allocation, MemoryNeeds needs);

/// Tells the source of `frames` more that it will not get back at once.
void add_held_frames(GstQuery* allocation, unsigned frames);

}  // namespace npu
