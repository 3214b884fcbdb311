// SPDX-License-Identifier: LGPL-2.1-or-later
#include "graph/operators.h"

#include <map>

#include "graph/model_runner.h"

namespace npu {
namespace {

/// Counts two operations for each multiplication in a convolution or a matrix product.
double operations_of(const Graph& graph, const Node& node, const LayerInfos& layers) {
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
  if (const Node* before = graph.producer(kernel); before && before->type == "DequantizeLinear")
    kernel = before->inputs[0];
  if (!graph.is_constant(kernel)) return 0;
  const Shape weights = graph.shape_of(kernel);
  return 2 * elements(node.type == "ConvTranspose" ? in : out) * elements(weights) /
         static_cast<double>(weights.at(0));
}

}  // namespace

void add_operators(const Graph& graph, const std::vector<Shape>& shapes, Report& report) {
  const LayerInfos layers = measure_layers(graph, shapes);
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

}  // namespace npu
