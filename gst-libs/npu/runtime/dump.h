// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/runtime/inference.h"

namespace npu {

/// Makes the folder if it is missing. Throws unless it can be written to.
void prepare_dump_folder(const std::string& folder);

/// Saves a frame's inputs and outputs in NumPy's format, without padding. Inputs are saved as
/// stored, and quantised outputs as float32. Only the owner can read a new folder, because crops
/// and embeddings of faces are biometric data.
void dump_tensors(const std::string& folder, const Inferences& inferences, uint64_t frame);

}  // namespace npu
