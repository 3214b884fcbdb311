// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <string>

#include "npu/tensor/input_spec.h"

namespace npu {

/// An ONNX model whose input's width and height have been made open.
struct OpenedModel {
  std::string bytes;
  Size exported;  ///< The size that the input had.
};

/// Rewrites an ONNX file that was exported at a fixed size: it opens the input's sides, forgets the
/// other tensors' shapes, and turns the fixed sizes of Resize nodes into scales. A model that holds
/// its size elsewhere, as in a table of anchors, still fails at any other size.
///
/// Returns nullopt for any other file, and for a model whose input is open or is not one picture.
std::optional<OpenedModel> open_input_size(const std::string& path, const InputSpec& input);

}  // namespace npu
