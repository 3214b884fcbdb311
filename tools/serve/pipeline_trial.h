// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>

#include "media/pipeline.h"
#include "npu/results/results.h"

// Tries a camera's elements without the camera. They load their models, but write and send nothing.
namespace npu {

struct TrialOutcome {
  std::optional<Results> results;  ///< Unset if the frame did not come out.
  std::string error;               ///< That of one of our elements.
};

std::string trial_launch_line(const std::string& elements);

/// Sends a blank frame through a new pipeline of such a line. Throws if an element does not start.
TrialOutcome run_trial(Pipeline& pipeline, Size frame);

}  // namespace npu
