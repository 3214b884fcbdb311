// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>

#include "npu/track/track.h"

namespace npu {

/// How far the camera has moved all detections away from where their tracks expect them.
/// `picture_shift` is how far the picture itself seems to have shifted. It is used if the boxes
/// agree.
Point estimate_camera_shift(std::span<Object* const> detections, std::span<const Track> tracks,
                            Point picture_shift, const TrackTuning& tuning);

}  // namespace npu
