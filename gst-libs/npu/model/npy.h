// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/model/model.h"

namespace npu {

/// Saves the stored values of a frame's inputs and outputs, without padding, in NumPy's format. A
/// new folder is its owner's alone, since crops and embeddings of faces are biometric data.
void dump_tensors(const std::string& folder, const Inferences& inferences, uint64_t frame);

}  // namespace npu
