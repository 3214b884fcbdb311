// SPDX-License-Identifier: LGPL-2.1-or-later
#include "toolchain/subject.h"
#include <filesystem>

#include "npu/base/file.h"
#include "npu/model/search.h"
#include "toolchain/probe.h"

namespace npu {

namespace fs = std::filesystem;

Subject::Subject(const std::string& model, const std::string& wanted_backend) {
  if (is_onnx(model)) {
    fs::path path = files.file = locate({model, "", ""}, fs::current_path());
    backend = wanted_backend.empty() ? "onnxruntime" : wanted_backend;
    if (!is_file(path.replace_extension(".yaml")) && !is_file(path.replace_extension(".yml")))
      return;
  }
  card = card_to_run(model, wanted_backend);
  files = load_options(*card);
  backend = card->backend;
}

std::unique_ptr<Network> Subject::load(std::vector<Shape>& shapes, int batch) {
  return naming(fmt::format("{} cannot use {}", backend, files.file), [&] {
    std::unique_ptr<Network> network = open_backend(backend).load(files);
    if (card) {
      shapes = settle_input(card->input, *network, batch);
      return network;
    }
    shapes = closed_shapes(Graph(files.file));
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (network->inputs().at(i).shape.size() > shapes[i].size())
        shapes[i].insert(shapes[i].begin(), 1);
      if (network->inputs()[i].shape.at(0) < 0) shapes[i][0] = batch;
    }
    return network;
  });
}

void Subject::require_float32() const {
  if (!is_onnx(files.file)) return;
  const Graph graph(files.file);
  if (graph.is_quantised())
    throw Error("{} is quantised already. Start from the float model.", files.file);
  if (graph.inputs[0].type == DataType::float16)
    throw Error("{} is float16. Export it as float32.", files.file);
}

void refuse_overwriting(const std::string& output, const std::string& input) {
  std::error_code ignored;
  if (fs::equivalent(output, input, ignored))
    throw Error("{} is an input, and would be overwritten", output);
  check_replaceable(output);
}

}  // namespace npu
