// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include "npu/results/results.h"

// Exchanges boxes with other plugins through GstAnalytics. Without that library, these functions do
// nothing.
namespace npu {

/// Adds an object for each detection from another plugin that has no object yet.
void adopt_foreign_detections(GstBuffer* buffer, Results& results);

/// Adds a detection for each of our own objects.
void mirror_as_detections(GstBuffer* buffer, const Results& results);

/// Adds a detection for the last object, which must have no parent. The other objects must already
/// have detections.
void add_detection_mirror(GstBuffer* buffer, const Results& results);

}  // namespace npu
