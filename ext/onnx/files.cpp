// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <climits>

#include "npu/base/file.h"
#include "npu/model/onnx_file.h"
#include "open_size.h"

namespace npu {
namespace {

/// Returns an empty model for a damaged file.
onnx::ModelProto read_model(const std::string& path) {
  const FileBytes file(path);
  onnx::ModelProto model;
  if (file.size() > INT_MAX || !model.ParseFromArray(file.data(), static_cast<int>(file.size())))
    model.Clear();
  return model;
}

/// Tensors can be in weights, attributes, subgraphs and functions, so every field is searched.
void add_data_locations(const google::protobuf::Message& message,
                        std::set<std::string>& locations) {
  if (const auto* tensor = dynamic_cast<const onnx::TensorProto*>(&message)) {
    for (const onnx::StringStringEntryProto& entry : tensor->external_data()) {
      if (entry.key() == "location") locations.insert(entry.value());
    }
    return;
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (!field->message_type()) continue;
    if (!field->is_repeated()) {
      add_data_locations(reflection.GetMessage(message, field), locations);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i)
      add_data_locations(reflection.GetRepeatedMessage(message, field, i), locations);
  }
}

class LibonnxFiles : public OnnxFiles {
 public:
  std::set<std::string> data_locations(const std::string& path) const override {
    std::set<std::string> locations;
    add_data_locations(read_model(path), locations);
    return locations;
  }

  Shape input_shape(const std::string& path) const override {
    const onnx::ModelProto model = read_model(path);
    for (const onnx::ValueInfoProto& input : model.graph().input()) {
      // Older exports list their weights as inputs too.
      if (std::ranges::count(model.graph().initializer(), input.name(), &onnx::TensorProto::name) >
          0)
        continue;
      Shape shape;
      for (const auto& side : input.type().tensor_type().shape().dim())
        shape.push_back(side.dim_value() > 0 ? side.dim_value() : -1);
      if (!shape.empty()) return shape;
    }
    return {};
  }

  std::optional<OpenedModel> open_input_size(const std::string& path,
                                             const InputSpec& input) const override {
    onnx::ModelProto model = read_model(path);
    const std::optional<Size> exported = open_graph_size(*model.mutable_graph(), input);
    if (!exported) return std::nullopt;
    return OpenedModel{model.SerializeAsString(), *exported};
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::OnnxFiles, npu::LibonnxFiles, "{name: onnx, kind: onnx}")
