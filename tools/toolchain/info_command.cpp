// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/command.h"
#include "cli/report.h"
#include "npu/base/file.h"
#include "npu/decode/registry.h"
#include "toolchain/card_text.h"
#include "toolchain/model_argument.h"
#include "toolchain/model_runner.h"

namespace npu {
namespace {

struct InfoOptions {
  std::string model, backend, output;
};

/// Counts two operations for each multiplication in a convolution or a matrix product.
double operations_of(const Graph& graph, const Node& node,
                     const std::map<std::string, TensorInfo>& layers) {
  const auto elements = [](const Shape& shape) {
    return static_cast<double>(TensorInfo{.shape = shape}.elements());
  };
  const bool convolves = node.is_one_of({"Conv", "ConvInteger", "QLinearConv", "ConvTranspose"});
  if ((!convolves && !node.is_one_of({"Gemm", "MatMul", "MatMulInteger"})) ||
      !layers.contains(node.outputs[0]) || !layers.contains(node.inputs.at(0)))
    return 0;
  const Shape &in = layers.at(node.inputs[0]).shape, &out = layers.at(node.outputs[0]).shape;
  if (!convolves)
    return 2 * elements(out) *
           static_cast<double>(node.integer("transA", 0) != 0 ? in.front() : in.back());
  std::string kernel = node.inputs.at(node.type == "QLinearConv" ? 3 : 1);
  for (const Node& other : graph.nodes) {
    if (other.type == "DequantizeLinear" && other.outputs[0] == kernel) kernel = other.inputs[0];
  }
  if (!graph.is_constant(kernel)) return 0;
  const Shape weights = graph.shape_of(kernel);
  return 2 * elements(node.type == "ConvTranspose" ? in : out) * elements(weights) /
         static_cast<double>(weights.at(0));
}

void add_operators(const Graph& graph, const std::vector<Shape>& shapes, Report& report) {
  const std::map<std::string, TensorInfo> layers = measure_layers(graph, shapes);
  std::map<std::string, std::pair<int, double>> kinds;
  std::map<std::string, int64_t> weights;
  double gops = 0;
  for (const Node& node : graph.nodes) {
    const double own = operations_of(graph, node, layers) / 1e9;
    gops += own;
    kinds[node.type] = {kinds[node.type].first + 1, kinds[node.type].second + own};
    for (const std::string& name :
         std::span(node.inputs).first(node.type == "DequantizeLinear" ? 1 : node.inputs.size())) {
      if (graph.is_constant(name))
        weights[name] = TensorInfo{.shape = graph.shape_of(name)}.elements();
    }
  }
  int64_t parameters = 0;
  for (const auto& [name, count] : weights) parameters += count;
  Rows rows{{"Operator", "count", "GOPs"}};
  for (const auto& [type, own] : kinds) {
    rows.push_back(
        {type, std::to_string(own.first), own.second > 0 ? fmt::format("{:.3f}", own.second) : ""});
    report.json()["operators"][type] = own.first;
  }
  report.json().update({{"opset", graph.opset},
                        {"parameters", parameters},
                        {"gops", gops},
                        {"quantised", graph.is_quantised()}});
  report.line(fmt::format("\n{}\n\nOpset {}, {} parameters, {:.3f} GOPs{}",
                          aligned(rows, Figures::right), graph.opset, parameters, gops,
                          graph.is_quantised() ? ", quantised" : ""));
}

std::string decoder_section(const Decoder* decoder) {
  if (!decoder) return "# No decoder fits its outputs.\n";
  return fmt::format("decoder:\n  type: {}\n{}", decoder->name,
                     decoder->has_classes ? "  # labels: names.txt\n" : "");
}

std::string propose_card(const TensorInfo& input, const Shape& shape,
                         const std::vector<Tensor>& outputs) {
  if (shape.size() != 4) return "";
  const bool planar = shape[1] <= 4;
  const Size size{static_cast<int>(shape[planar ? 3 : 2]), static_cast<int>(shape[planar ? 2 : 1])};
  const Decoder* decoder = best_decoder(outputs, size);
  InputSpec spec =
      decoder && decoder->default_input ? decoder->default_input({{}, size, outputs}) : InputSpec();
  if (shape[planar ? 1 : 3] == 1) spec.format = PixelFormat::gray;
  if (input.shape[2] < 0) spec.size = size;
  return "# The pixels are as is usual for the family. Check them against the model's training.\n" +
         input_section(spec) + decoder_section(decoder);
}

int info(const InfoOptions& options, Report& report) {
  ModelArgument model_arg(options.model, options.backend,
                          device_or_simulator(options.model, options.backend, ""));
  std::vector<Shape> shapes;
  const std::vector<TensorInfo> inputs = model_arg.load(shapes)->inputs();
  const std::vector<Tensor> outputs = ModelRunner(model_arg.backend, model_arg.files, shapes).run();
  const size_t bytes = model_arg.bytes();
  report.json() = {{"file", model_arg.files.file}, {"bytes", bytes}};
  Rows rows;
  const auto add = [&](const std::string& side, const TensorInfo& tensor) {
    report.json()[side + "s"].push_back({{"name", tensor.name},
                                         {"type", data_type_names.of(tensor.type)},
                                         {"shape", tensor.shape}});
    rows.push_back(
        {side, tensor.name, std::string(data_type_names.of(tensor.type)), to_string(tensor.shape)});
  };
  for (const TensorInfo& input : inputs) add("input", input);
  for (const Tensor& output : outputs) add("output", output.info);
  report.line(
      fmt::format("{}, {:.2f} MB\n", model_arg.files.file, static_cast<double>(bytes) / 1e6));
  report.table(rows);
  if (model_arg.card && stage_output(model_arg.card->decoder).embeddings) {
    report.json()["space"] = model_arg.space();
    report.line("\nEmbedding space: " + report.json()["space"].get<std::string>());
  }
  if (is_onnx(model_arg.files.file) && model_arg.files.tail.empty())
    add_operators(Graph(model_arg.files.file), shapes, report);
  const std::string card = model_arg.card ? "" : propose_card(inputs.at(0), shapes[0], outputs);
  if (card.empty() && !options.output.empty())
    throw Error("{} is not written, since the model {}", options.output,
                model_arg.card ? "has a card" : "takes no picture");
  if (card.empty()) return 0;
  report.json()["proposed_card"] = card;
  if (!options.output.empty()) {
    write_new_card(options.output, card);
    report.line(fmt::format("\nWrote {}:\n\n{}", options.output, card));
    return 0;
  }
  report.line(fmt::format(
      "\nIt has no card. -o {} would save this one:\n\n{}",
      std::filesystem::path(model_arg.files.file).replace_extension(".yaml").string(), card));
  return 0;
}

}  // namespace

void add_info(Command top) {
  const auto options = std::make_shared<InfoOptions>();
  top.subcommand("info", "Show a model's tensors, operators and cost, and propose a card")
      .option("MODEL", options->model, "As for npuinfer, or an ONNX file with no card")
      .option("--backend", options->backend, "The runtime to load it with")
      .option("-o,--output", options->output, "Save the proposed card")
      .action([options](Report& report) { return info(*options, report); });
}

}  // namespace npu
