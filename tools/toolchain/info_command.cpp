// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/command.h"
#include "cli/report.h"
#include "npu/base/file.h"
#include "npu/decode/decoder.h"
#include "toolchain/card_text.h"
#include "toolchain/model_argument.h"
#include "toolchain/model_runner.h"

namespace npu {
namespace {

struct InfoOptions {
  std::string model, backend, output;
};

/// Two for each multiplication of a convolution or a matrix product.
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

/// The first that takes the outputs. The more a decoder demands of them, the earlier it is tried.
std::string guess_decoder(const std::vector<Tensor>& outputs, Size size) {
  const int64_t values = std::ranges::min(outputs, {}, [](const Tensor& one) {
                           return one.info.elements();
                         }).info.elements();
  const char* of_vector = values == 1000 || values == 1001                  ? "classification"
                          : values >= 64 && values % 64 == 0                ? "embedding"
                          : values == 136 || values == 196 || values == 212 ? "landmarks"
                          : values > 1                                      ? "classification"
                                                                            : "regression";
  const Shape& shape = outputs[0].info.shape;
  const char* of_map = shape.size() == 4 && shape[1] == 17 ? "heatmaps" : "segmentation";
  for (const std::string type :
       {"retinaface", "yunet", "scrfd", "yolox", "yolov8", "ssd", "yolov5", of_vector, of_map}) {
    try {
      // YOLOX and YOLOv8 have as many anchors, but a table that lies the other way.
      if (type.starts_with("yolo") &&
          (shape.size() != 3 || (type == "yolov8") != (shape[1] < shape[2])))
        continue;
      find_decoder(type)({{.type = type}, size, outputs});
      return type;
    } catch (const Error&) {
      continue;
    }
  }
  return "";
}

std::string propose_card(const TensorInfo& input, const Shape& shape,
                         const std::vector<Tensor>& outputs) {
  if (shape.size() != 4) return "";
  const bool planar = shape[1] <= 4;
  const Size size{static_cast<int>(shape[planar ? 3 : 2]), static_cast<int>(shape[planar ? 2 : 1])};
  const std::string type = guess_decoder(outputs, size);
  InputSpec spec{.format = shape[planar ? 1 : 3] == 1 ? PixelFormat::gray : PixelFormat::rgb};
  if (input.shape[2] < 0) spec.size = size;
  const auto normalise = [&](std::array<float, 4> mean, std::array<float, 4> deviation) {
    spec.mean = mean;
    std::ranges::transform(deviation, spec.scale.begin(), [](float value) { return 1 / value; });
  };
  if (type == "retinaface" || type == "yunet" || type == "yolox") spec.format = PixelFormat::bgr;
  if (type == "retinaface" && outputs.size() == 3) spec.mean = {104, 117, 123};
  if (type == "retinaface" && outputs.size() > 3) spec.format = PixelFormat::rgb;
  if (type == "yolov5" || type == "yolov8") normalise({}, {255, 255, 255, 1});
  if (type == "scrfd" || type == "ssd" || type == "embedding")
    normalise({127.5, 127.5, 127.5}, {128, 128, 128, 1});
  if (type == "classification" || type == "segmentation" || type == "heatmaps")
    normalise({123.675, 116.28, 103.53}, {58.395, 57.12, 57.375, 1});
  if (type.starts_with("yolo")) spec.pad.fill(114);
  if (type.starts_with("yolo") || type == "retinaface" || type == "yunet" || type == "scrfd")
    spec.fit = type == "yolox" ? Fit::letterbox_corner : Fit::letterbox;
  if (type == "embedding" && size == Size{112, 112}) spec.fit = Fit::align;
  const bool has_classes = type.starts_with("yolo") || type == "ssd" || type == "classification" ||
                           type == "segmentation";
  return "# The pixels are as is usual for the family. Check them against the model's training.\n" +
         input_section(spec) +
         (type.empty() ? "# No decoder fits its outputs.\n" : "decoder:\n  type: " + type + '\n') +
         (has_classes ? "  # labels: names.txt\n" : "");
}

int info(const InfoOptions& options, Report& report) {
  ModelArgument subject(options.model, options.backend);
  std::vector<Shape> shapes;
  const std::vector<TensorInfo> inputs = subject.load(shapes)->inputs();
  const std::vector<Tensor> outputs = ModelRunner(subject.backend, subject.files, shapes).run();
  const size_t bytes = file_size(subject.files.file) +
                       (subject.files.weights.empty() ? 0 : file_size(subject.files.weights));
  report.json() = {{"file", subject.files.file}, {"bytes", bytes}};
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
  report.line(fmt::format("{}, {:.2f} MB\n", subject.files.file, static_cast<double>(bytes) / 1e6));
  report.table(rows);
  if (is_onnx(subject.files.file)) add_operators(Graph(subject.files.file), shapes, report);
  const std::string card = subject.card ? "" : propose_card(inputs.at(0), shapes[0], outputs);
  if (card.empty() && !options.output.empty())
    throw Error("{} is not written, since the model {}", options.output,
                subject.card ? "has a card" : "takes no picture");
  if (card.empty()) return 0;
  report.json()["proposed_card"] = card;
  if (!options.output.empty()) {
    write_new_card(options.output, card);
    report.line(fmt::format("\nWrote {}:\n\n{}", options.output, card));
    return 0;
  }
  report.line(fmt::format(
      "\nIt has no card. -o {} would save this one:\n\n{}",
      std::filesystem::path(subject.files.file).replace_extension(".yaml").string(), card));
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
