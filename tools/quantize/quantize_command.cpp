// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/files.h"
#include "cli/report.h"
#include "models/card_writer.h"
#include "models/model_argument.h"
#include "npu/base/file.h"
#include "quantize/quantiser.h"
#include "quantize/rewrites.h"
#include "verify/agreement.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

/// Per-channel scales need this opset.
constexpr int least_opset = 13;
constexpr double worrying_error = 0.1;

struct QuantizeOptions {
  std::string model, output, method = "auto", input = "same", matrix = "bt601", range = "full";
  SampleOptions samples;
  QuantiserOptions quantiser;
};

std::vector<Method> methods_of(const QuantizeOptions& options) {
  const QuantiserOptions& own = options.quantiser;
  if (own.weight_bits != 7 && own.weight_bits != 8)
    throw Error("--weight-bits is {}, but must be 7 or 8", own.weight_bits);
  if (!(own.percentile > 50 && own.percentile <= 100))
    throw Error("--percentile is {}, but must be above 50 and at most 100", own.percentile);
  if (options.method == "auto") return {Method::max, Method::percentile, Method::kl, Method::mix};
  return {with_context("--method", [&] { return method_names.parse(options.method); })};
}

/// Unset if the model keeps its own input.
std::optional<Colorimetry> nv12_input_of(const QuantizeOptions& options) {
  const EnumNames<bool, 2> inputs{{"same", "nv12"}};
  if (with_context("--input", [&] { return inputs.parse(options.input); })) {
    return Colorimetry{
        with_context("--matrix", [&] { return yuv_matrix_names.parse(options.matrix); }),
        with_context("--range", [&] { return yuv_range_names.parse(options.range); })};
  }
  const QuantizeOptions usual;
  if (options.matrix != usual.matrix || options.range != usual.range)
    throw Error("--matrix and --range need --input nv12");
  return std::nullopt;
}

Graph float_graph(const QuantizeOptions& options, const ModelArgument& model_arg,
                  const std::vector<Shape>& shapes) {
  if (!is_onnx(model_arg.files.file))
    throw Error("{} is not ONNX, which is all that can be quantised here", model_arg.files.file);
  model_arg.require_float32();
  Graph graph(model_arg.files.file);
  if (graph.opset < least_opset) {
    const bool softmax = std::ranges::any_of(
        graph.nodes, [](const Node& node) { return node.type.ends_with("Softmax"); });
    graph = Graph(model_arg.files.file, least_opset,
                  softmax ? measure_layers(graph, shapes) : LayerInfos());
  }
  std::vector<std::string> names;
  for (const Node& node : graph.nodes) names.push_back(node.name);
  for (const std::string& name : options.quantiser.keep_float) {
    if (std::ranges::count(names, name) == 0)
      throw Error("--keep-float names '{}', which is no node of the model. {}", name,
                  suggest(name, names));
  }
  return graph;
}

int quantize(const QuantizeOptions& options, Report& report) {
  const std::vector<Method> methods = methods_of(options);
  if (!is_onnx(options.output)) throw Error("name the file to write, as in -o int8.onnx");
  const std::optional<Colorimetry> nv12 = nv12_input_of(options);
  ModelArgument model_arg(options.model, "onnxruntime");
  model_arg.require_card();
  const std::string card_path = fs::path(options.output).replace_extension(".yaml");
  check_outputs({options.output, card_path}, model_arg.paths());
  if (is_file(card_path) && !is_file(options.output))
    throw Error("its card would replace {}, which belongs to no model. Choose another name.",
                card_path);
  std::vector<Shape> shapes;
  // Load the model first, because the runtime's error names an unknown operator and the opset
  // converter's error does not.
  model_arg.load(shapes);
  const Graph graph = float_graph(options, model_arg, shapes);
  if (Graph trial = graph; nv12) take_nv12(trial, model_arg.card->input, *nv12);

  const Samples samples({options.model, "onnxruntime"}, options.samples, report);
  Quantiser quantiser(graph, samples, options.quantiser, report);
  std::optional<Quantiser::Result> best;
  Rows rows{{"Method", "output cosine", "error", "float layers"}};
  for (const Method method : methods) {
    Quantiser::Result result = quantiser.quantise(method);
    const std::string name(method_names.of(method));
    rows.push_back({name, fmt::format("{:.5f}", result.cosine),
                    fmt::format("{:.2f}%", 100 * result.error),
                    std::to_string(result.kept.size())});
    report.json()["tried"].push_back(
        {{"method", name}, {"cosine", result.cosine}, {"error", result.error}});
    if (best && !(result.error < best->error)) continue;
    report.json().update(
        {{"method", name}, {"cosine", result.cosine}, {"float_layers", result.kept}});
    best = std::move(result);
  }
  if (best->error > worrying_error) {
    report.warning(fmt::format(
        "the outputs' error is {:.0f}% of their variance, which may cost accuracy. Measure it with "
        "`gst-npu eval`, and try --method auto, --float-layers, or for a second stage --detector.",
        100 * best->error));
  }
  if (nv12) take_nv12(best->graph, model_arg.card->input, *nv12);
  const std::string bytes = best->graph.bytes();
  CardWriter card(*model_arg.card, fs::path(options.output).filename());
  card.set_space(inherited_space(model_arg, best->cosine, report));
  if (nv12) {
    card.set_input(
        {.format = PixelFormat::nv12, .colorimetry = *nv12, .fit = model_arg.card->input.fit});
  }
  write_file(options.output, bytes);
  write_file(card_path, card.text());

  const double share = static_cast<double>(bytes.size()) / static_cast<double>(model_arg.bytes());
  report.json().update({{"samples", samples.size()},
                        {"bytes", bytes.size()},
                        {"size_ratio", share},
                        {"card", card_path}});
  report.table(rows, Figures::right);
  report.line(fmt::format("Wrote {} and {}: {} on {} samples, {:.0f}% of the size.", options.output,
                          card_path, report.json()["method"].get<std::string>(), samples.size(),
                          100 * share));
  if (!best->kept.empty()) report.line("In float: " + join({best->kept.begin(), best->kept.end()}));
  return 0;
}

}  // namespace

void add_quantize(Command top) {
  const auto options = std::make_shared<QuantizeOptions>();
  const Command command =
      top.subcommand("quantize", "Make an int8 model, and its card, of a float ONNX one");
  command.option("MODEL", options->model, "As for npuinfer")
      .option("-o,--output", options->output, "The ONNX file to write")
      .option("--method", options->method,
              "max, percentile, kl or mix; auto tries each and keeps the best")
      .option("--percentile", options->quantiser.percentile, "For that method")
      .option("--keep-float", options->quantiser.keep_float, "The name of a node to leave in float")
      .option("--float-layers", options->quantiser.float_layers,
              "Leave this many of the most sensitive in float; -1 lets mix choose")
      .option("--weight-bits", options->quantiser.weight_bits,
              "8 overflows on x86 processors that lack VNNI")
      .option("--input", options->input, "nv12 builds colour conversion and normalisation in")
      .option("--matrix", options->matrix, "Of that NV12: bt601 or bt709")
      .option("--range", options->range, "Of that NV12: full or limited");
  options->samples.add_options(command);
  command.action([options](Report& report) { return quantize(*options, report); });
}

}  // namespace npu
