// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include "npu/results/results.h"

// The exchange of boxes with other plugins through GstAnalytics. Without that library, these do
// nothing.
namespace npu {

/// Adds an object for each of other plugins' detections that has none yet.
void adopt_foreign_detections(GstBuffer* buffer, Results& results);

/// Gives each object that is ours a detection.
void mirror_as_detections(GstBuffer* buffer, const Results& results);

/// Gives a detection to the last object, which has no parent. The others must have theirs.
void add_detection_mirror(GstBuffer* buffer, const Results& results);

}  // namespace npu
