// SPDX-License-Identifier: LGPL-2.1-or-later
#include "toolchain/model_argument.h"

#include <filesystem>

#include "npu/model/catalogue.h"
#include "npu/model/labels.h"
#include "npu/model/search.h"
#include "npu/model/weights.h"
#include "toolchain/model_runner.h"

namespace npu {

namespace fs = std::filesystem;

ModelArgument::ModelArgument(const std::string& model, const std::string& wanted_backend,
                             const std::string& device) {
  if (is_onnx(model)) files.file = locate({model, "", ""}, fs::current_path());
  if (is_onnx(model) && !card_beside(files.file)) {
    backend = wanted_backend.empty() ? "onnxruntime" : wanted_backend;
    files.device = device;
  } else {
    card = card_to_run(model, wanted_backend, device);
    files = load_options(*card);
    backend = card->backend;
  }
  data_files = external_data_files(files.file);
}

std::unique_ptr<Network> ModelArgument::load(std::vector<Shape>& shapes) {
  return with_context(fmt::format("{} cannot use {}", backend, files.file), [&] {
    std::unique_ptr<Network> network = load_network(open_backend(backend), files);
    if (card) {
      shapes = resolve_input(card->input, *network, 1);
      return network;
    }
    shapes = closed_shapes(Graph(files.file));
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (network->inputs().at(i).shape.size() > shapes[i].size())
        shapes[i].insert(shapes[i].begin(), 1);
      if (network->inputs()[i].shape.at(0) < 0) shapes[i][0] = 1;
    }
    return network;
  });
}

void ModelArgument::require_float32() const {
  if (!is_onnx(files.file)) return;
  const Graph graph(files.file);
  if (graph.is_quantised())
    throw Error("{} is quantised already. Start from the float model.", files.file);
  if (graph.inputs[0].type == DataType::float16)
    throw Error("{} is float16. Export it as float32.", files.file);
}

std::vector<std::string> ModelArgument::paths() const {
  std::vector<std::string> all = data_files;
  all.insert(all.end(), {files.file, files.weights, card ? card->origin : ""});
  return all;
}

size_t ModelArgument::bytes() const {
  size_t total = file_size(files.file) + (files.weights.empty() ? 0 : file_size(files.weights));
  for (const std::string& path : data_files) total += file_size(path);
  return total;
}

std::vector<std::string> ModelArgument::labels() const {
  if (!card->labels_file.name.empty())
    return read_labels(locate(card->labels_file, card->folder, card->name));
  return parse_label_map(Graph(files.file).metadata["names"]);
}

std::string ModelArgument::space() const {
  Model model{card.value()};
  hash_weights(model, files.file, files.weights, data_files);
  return model.space();
}

void ModelArgument::require_card() const {
  if (!card) throw no_card_for(files.file);
}

std::string device_for(const std::string& model, const std::string& backend,
                       const std::string& device) {
  if (lower(device) != simulator_device) return device;
  const Card card = load_card(model, backend);
  // A float model stays where it is. Anything else is for the simulator to run or to refuse.
  const bool has_compiled_variant =
      backend.empty() && std::ranges::any_of(card.variants, [&](const std::string& variant) {
        return can_be_simulated(load_card(model, variant));
      });
  return is_onnx(card.file.name) && !can_be_simulated(card) && !has_compiled_variant ? "" : device;
}

std::string device_or_simulator(const std::string& model, const std::string& backend,
                                const std::string& device) {
  if (!device.empty()) return device_for(model, backend, device);
  if (is_onnx(model) && !card_beside(locate({model, "", ""}, fs::current_path()))) return "";
  const Card card = load_card(model, backend);
  // A card that names a device needs a provider that is rarely on a PC.
  const bool chip_is_here =
      card.backend.empty() || (find_module(card.backend) && card.device.empty());
  return can_be_simulated(card) && !chip_is_here ? simulator_device : "";
}

}  // namespace npu
