// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/runtime/inference.h"

namespace npu {

/// Makes the folder if it is missing. Throws unless it can be written to.
void prepare_dump_folder(const std::string& folder);

/// Saves a frame's inputs as they are stored, and its outputs with quantised ones as float32,
/// without padding, in NumPy's format. A new folder is its owner's alone, since crops and
/// embeddings of faces are biometric data.
void dump_tensors(const std::string& folder, const Inferences& inferences, uint64_t frame);

}  // namespace npu
