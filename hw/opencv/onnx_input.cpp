// SPDX-License-Identifier: LGPL-2.1-or-later
#include "onnx_input.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

#include "npu/base/file.h"

namespace npu {

Shape onnx_input_shape(const std::string& path) {
  onnx::ModelProto model;
  const FileBytes file(path);
  if (!model.ParseFromArray(file.data(), static_cast<int>(file.size())))
    throw Error("it is cut short, or is not ONNX");
  for (const onnx::ValueInfoProto& input : model.graph().input()) {
    // Older exports list their weights as inputs too.
    const auto is_input = [&](const auto& weight) { return weight.name() == input.name(); };
    if (std::ranges::any_of(model.graph().initializer(), is_input)) continue;
    Shape shape;
    for (const auto& side : input.type().tensor_type().shape().dim()) {
      shape.push_back(side.dim_value() > 0 ? side.dim_value() : -1);
    }
    if (!shape.empty()) return shape;
  }
  throw Error("it has no input");
}

}  // namespace npu
