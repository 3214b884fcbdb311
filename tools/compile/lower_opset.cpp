// SPDX-License-Identifier: LGPL-2.1-or-later
#include <numeric>

#include "compile/simplify.h"
#include "graph/model_runner.h"

namespace npu {
namespace {

/// Before opset 13, Softmax works on all the dimensions from its axis on.
std::vector<Node> lowered_softmax(Graph& graph, Node node, int64_t rank) {
  const int64_t axis = (node.integer("axis", -1) + rank) % rank;
  node.integers["axis"] = {rank - 1};
  if (axis == rank - 1) return {node};
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order.back());
  const Node before =
      transpose_node(node.name + "_before", node.inputs[0], graph.fresh_name(), order);
  const Node after =
      transpose_node(node.name + "_after", graph.fresh_name(), node.outputs[0], order);
  node.inputs = before.outputs;
  node.outputs = after.inputs;
  return {before, node, after};
}

std::vector<Node> lowered(Graph& graph, Node node, const LayerInfos& layers) {
  if (node.is_one_of({"Celu", "Col2Im", "DeformConv", "Einsum", "Gelu", "GreaterOrEqual",
                      "GridSample", "GroupNormalization", "LayerNormalization", "LessOrEqual",
                      "Trilu"})) {
    throw Error("the node {} is a {}, which opset 11 lacks, and the compiler takes no later opset",
                node.name, node.type);
  }
  // Later opsets added these, and exporters write them with their defaults.
  for (const char* attribute :
       {"allowzero", "antialias", "keep_aspect_ratio_policy", "noop_with_empty_axes", "num_outputs",
        "saturate", "training_mode"}) {
    node.integers.erase(attribute);
    node.texts.erase(attribute);
  }
  if (node.type == "AveragePool") node.integers.erase("dilations");
  if (node.type.starts_with("Reduce")) {
    if (const Shape axes = graph.integers(node, "axes", 1); !axes.empty())
      node.integers["axes"] = axes;
    node.inputs.resize(1);
  }
  if (node.type == "Split") {
    const auto rank = std::ssize(layers.at(node.inputs[0]).shape);
    Shape& sizes = node.integers["split"] = {};
    for (const std::string& output : node.outputs)
      sizes.push_back(layers.at(output).shape[(node.integer("axis", 0) + rank) % rank]);
    node.inputs.resize(1);
  }
  for (size_t i = 1; node.type == "Resize" && i < 3; ++i) {
    if (node.inputs.at(i).empty()) node.inputs[i] = graph.add({{0}, {}});
  }
  if (node.type.ends_with("Softmax") && graph.opset >= 13)
    return lowered_softmax(graph, node, std::ssize(layers.at(node.inputs[0]).shape));
  const auto step = [&](const char* type, const std::string& input,
                        std::map<std::string, float> reals = {}) {
    return Node{
        type, {input}, {graph.fresh_name()}, {}, std::move(reals), {}, node.name + "_" + type};
  };
  std::vector<Node> gate;
  if (node.type == "HardSwish") gate = {step("HardSigmoid", node.inputs[0], {{"alpha", 1.F / 6}})};
  if (node.type == "Mish") {
    gate = {step("Softplus", node.inputs[0])};
    gate.push_back(step("Tanh", gate[0].outputs[0]));
  }
  if (gate.empty()) return {node};
  gate.push_back(replacement_for(node, "Mul", {node.inputs[0], gate.back().outputs[0]}));
  return gate;
}

/// Since opset 18, operators have gained little but new types.
void lower_to_recent_opset(Graph& graph, int opset) {
  for (Node& node : graph.nodes) {
    if (node.is_one_of({"AffineGrid", "Attention", "Gelu", "RMSNormalization", "Swish"})) {
      throw Error("the node {} is a {}, which is too new. Export the model with opset {}.",
                  node.name, node.type, opset);
    }
    node.integers.erase("saturate");
    if (node.type == "AveragePool" && node.integer("dilations", 1) == 1)
      node.integers.erase("dilations");
  }
  graph.opset = opset;
}

}  // namespace

void lower_opset(Graph& graph, int opset) {
  if (opset > 11) {
    lower_to_recent_opset(graph, opset);
    return;
  }
  const LayerInfos layers = measure_layers(graph, {graph.inputs[0].shape});
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes)
    std::ranges::move(lowered(graph, node, layers), std::back_inserter(nodes));
  graph.nodes = std::move(nodes);
  graph.opset = 11;
}

}  // namespace npu
