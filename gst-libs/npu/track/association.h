// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <vector>

#include "npu/track/assignment.h"
#include "npu/track/track.h"

namespace npu {

/// Decides which detection (`row`) continues which track (`column`). The tracks must have been
/// predicted to the detections' frame.
std::vector<Match> associate(std::span<Object* const> detections, std::span<const Track> tracks,
                             const TrackRules& rules, const TrackTuning& tuning, Size frame);

}  // namespace npu
