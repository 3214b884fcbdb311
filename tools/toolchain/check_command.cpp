// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <map>
#include <set>

#include "cli/command.h"
#include "cli/report.h"
#include "toolchain/model_argument.h"
#include "toolchain/model_runner.h"
#include "toolchain/targets.h"

namespace npu {

namespace {

struct CheckOptions {
  std::string model, target;
};

bool lists(const YamlValue& target, const char* key, const std::string& type) {
  const auto list = target.find(key);
  return list && std::ranges::count(list->texts(), type) > 0;
}

/// Describes the first of the target's limits that the node exceeds, or returns an empty string.
std::string past_limit(const YamlValue& target, const Graph& graph, const Node& node,
                       const std::map<std::string, TensorInfo>& layers) {
  const auto all = target.find("limits");
  const auto limits = all ? all->find(lower(node.type)) : std::nullopt;
  if (!limits) return "";
  std::map<std::string, int64_t> own{{"kernel", node.integer("kernel_shape", 1)},
                                     {"stride", node.integer("strides", 1)},
                                     {"dilation", node.integer("dilations", 1)}};
  const bool weighted = node.type.starts_with("Conv") && graph.is_constant(node.inputs.at(1));
  if (const Shape kernel = weighted ? graph.shape_of(node.inputs[1]) : Shape(); kernel.size() > 2) {
    own["kernel"] = *std::max_element(kernel.begin() + 2, kernel.end());
    own["channels"] = std::max(kernel[0] / node.integer("group", 1), kernel[1]);
  } else if (layers.contains(node.inputs.at(0)) && layers.at(node.inputs[0]).shape.size() == 4) {
    own["channels"] = layers.at(node.inputs[0]).shape[1];
  }
  for (const YamlValue& limit : limits->entries()) {
    if (own[limit.key()] > limit.integer(0, 1 << 30))
      return fmt::format("{} of {}, past the limit of {}", limit.key(), own[limit.key()],
                         limit.text());
  }
  return "";
}

int check(const CheckOptions& options, Report& report) {
  const YamlValue target = *operator_table(find_target(options.target));
  const ModelArgument model_arg(options.model);
  if (!is_onnx(model_arg.files.file))
    throw Error("{} is not ONNX, whose operators the targets' lists name", model_arg.files.file);
  const Graph graph(model_arg.files.file);
  std::map<std::string, TensorInfo> layers;
  try {
    layers = measure_layers(graph, closed_shapes(graph, model_arg.size()));
  } catch (const std::exception& error) {
    report.warning(fmt::format("shapes are not checked: {}", error.what()));
  }
  const std::set<std::string> activations = graph.activations();
  std::map<std::string, int> counts{{"npu", 0}, {"cpu", 0}, {"unsupported", 0}, {"folded", 0}};
  Rows rows;
  for (const Node& node : graph.nodes) {
    const std::string reason = past_limit(target, graph, node, layers);
    const char* place = !activations.contains(node.outputs[0]) ? "folded"
                        : lists(target, "npu", node.type)      ? (reason.empty() ? "npu" : "cpu")
                        : lists(target, "cpu", node.type)      ? "cpu"
                                                               : "unsupported";
    ++counts[place];
    const std::string shape =
        layers.contains(node.outputs[0]) ? to_string(layers[node.outputs[0]].shape) : "";
    report.json()["nodes"].push_back({{"name", node.name},
                                      {"type", node.type},
                                      {"shape", shape},
                                      {"runs_on", place},
                                      {"reason", reason}});
    if (place[0] == 'c' || place[0] == 'u')
      rows.push_back({place, node.type, node.name, shape, reason});
  }
  report.json().update(
      {{"counts", counts}, {"opset", graph.opset}, {"source", target.require("source").text()}});
  report.table(rows);
  report.line(fmt::format(
      "{}{}.\nThe model is of opset {}. {} nodes run on the NPU, {} on the CPU, and {} not at all; "
      "{} fold into constants.\nFrom: {}",
      rows.empty() ? "" : "\n", target.require("description").text(), graph.opset, counts["npu"],
      counts["cpu"], counts["unsupported"], counts["folded"], target.require("source").text()));
  return counts["unsupported"] > 0 ? 1 : 0;
}

}  // namespace

void add_check(Command top) {
  const auto options = std::make_shared<CheckOptions>();
  top.subcommand("check", "Say which of a model's operators an NPU runs")
      .option("MODEL", options->model, "As for npuinfer, or an ONNX file with no card")
      .option("--target", options->target, "horizon-x3, horizon-x5 or rockchip")
      .action([options](Report& report) { return check(*options, report); });
}

}  // namespace npu
