// SPDX-License-Identifier: LGPL-2.1-or-later
#include "graph/model_runner.h"

#include <set>

#include "cli/temp_folder.h"
#include "npu/base/file.h"
#include "npu/base/thread_pool.h"

namespace npu {

ModelRunner::ModelRunner(const std::string& backend, const LoadOptions& options,
                         const std::vector<Shape>& shapes) {
  open(backend, options, shapes);
}

ModelRunner::ModelRunner(const std::string& backend, Graph graph, const std::vector<Shape>& shapes,
                         const std::vector<std::string>& outputs) {
  if (!outputs.empty()) graph.outputs = outputs;
  const TempFolder scratch;
  write_file(scratch / "model.onnx", graph.bytes());
  open(backend, {.file = scratch / "model.onnx", .threads = std::min(usable_cores(), 4)}, shapes);
}

void ModelRunner::open(const std::string& backend, const LoadOptions& options,
                       std::vector<Shape> shapes) {
  with_context(backend + " cannot run it", [&] {
    network_ = load_network(open_backend(backend), options);
    const std::vector<TensorInfo> inputs = network_->inputs();
    // The network fills any inputs for the picture's size itself.
    if (inputs.size() < shapes.size())
      std::erase_if(shapes, [](const Shape& shape) { return shape.size() == 2; });
    if (inputs.size() != shapes.size())
      throw Error("it has {} inputs, not {}", inputs.size(), shapes.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].shape.size() > shapes[i].size()) shapes[i].insert(shapes[i].begin(), 1);
      if (!inputs[i].shape.empty() && inputs[i].shape[0] > 0) shapes[i][0] = inputs[i].shape[0];
    }
    request_ = network_->create_request(shapes);
  });
}

std::vector<Tensor> ModelRunner::run(const std::vector<Tensor>& inputs) {
  const std::span<const Tensor> own = request_->inputs();
  const int batch = own[0].info.shape.empty() ? 1 : static_cast<int>(own[0].info.shape[0]);
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (int item = 0; item < batch; ++item) own[i].item(item, batch).fill_from(inputs[i]);
  }
  request_->start(batch);
  return request_->finish();
}

std::vector<std::string> layers_of(const Graph& graph) {
  const std::set<std::string> activations = graph.activations();
  std::vector<std::string> names;
  for (const Node& node : graph.nodes) {
    // These nodes give booleans, doubles or sequences, which gst-npu does not read.
    if (node.is_one_of({"Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Equal", "And", "Or",
                        "Not", "IsNaN"}) ||
        node.type.starts_with("Sequence") ||
        (node.type == "Cast" && (node.integer("to", 0) == 9 || node.integer("to", 0) == 11))) {
      continue;
    }
    for (const std::string& name :
         std::span(node.outputs).first(node.type == "Split" ? node.outputs.size() : 1)) {
      if (activations.contains(name)) names.push_back(name);
    }
  }
  return names;
}

LayerInfos measure_layers(const Graph& graph, const std::vector<Shape>& shapes) {
  LayerInfos infos;
  for (size_t next = 0; const TensorInfo& input : graph.inputs) {
    const bool is_size = shapes.size() < graph.inputs.size() && input.shape.size() == 2;
    infos[input.name] = TensorInfo::dense(
        input.name, input.type, is_size ? closed_shapes({&input, 1})[0] : shapes.at(next++));
  }
  for (const Tensor& tensor : ModelRunner("onnxruntime", graph, shapes, layers_of(graph)).run())
    infos[tensor.info.name] = tensor.info;
  return infos;
}

std::vector<Shape> closed_shapes(std::span<const TensorInfo> inputs, Size size) {
  if (size.empty()) size = {640, 640};
  std::vector<Shape> shapes;
  for (const TensorInfo& input : inputs) {
    Shape& shape = shapes.emplace_back(input.shape);
    if (shape.size() != 3 && !shape.empty() && shape[0] < 0) shape[0] = 1;
    const size_t width_at =
        shape.size() - (shape.size() == 4 && shape[3] > 0 && shape[3] <= 4 ? 2 : 1);
    for (size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] < 0)
        shape[i] = i == width_at ? size.width : i + 1 == width_at ? size.height : i == 0 ? 1 : 3;
    }
  }
  return shapes;
}

}  // namespace npu
