// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/tensor/tensor.h"

namespace npu {

/// The shape of an ONNX file's first input, which OpenCV does not expose.
Shape onnx_input_shape(const std::string& path);

}  // namespace npu
