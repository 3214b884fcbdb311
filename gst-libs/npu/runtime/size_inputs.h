// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/runtime/runtime.h"

namespace npu {

/// Detectors that scale their own boxes take the picture's size or scale as further inputs. This
/// hides those, and fills them so that the boxes come in pixels of the model's input. Any other
/// network is returned as it is.
std::unique_ptr<Network> with_size_inputs_filled(std::unique_ptr<Network> network);

}  // namespace npu
