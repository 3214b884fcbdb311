// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/model/tensor.h"

namespace npu {

/// Saves a tensor's stored values, without padding, in NumPy's format.
void write_npy(const std::string& path, const Tensor& tensor);

}  // namespace npu
