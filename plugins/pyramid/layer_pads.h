// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "base/side_pad.h"
#include "npu/preprocess/layer_plan.h"

// npupyramid's layer_%u pads.
namespace npu {

/// The number in the pad's name.
int layer_of(const SidePad& pad);

/// Throws if the plan does not include that layer.
Size layer_size(int index, Size frame, const std::vector<LayerPlan>& plan);

/// Pushes the pad's layer of the frame. Returns whether it was copied, as it is when its rows are
/// padded and downstream does not support GstVideoMeta.
bool push_layer(SidePad& pad, GstBuffer* frame, const GstVideoInfo& info);

}  // namespace npu
