// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/tensor/tensor.h"

namespace npu {

/// Saves a tensor's stored values, without padding, in NumPy's format.
void write_npy(const std::string& path, const Tensor& tensor);

/// Reads a file in NumPy's format.
Tensor read_npy(const std::string& path);

}  // namespace npu
