// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/placement.h"

namespace npu {
namespace {

bool table_lists(const YamlValue& table, const char* key, const std::string& type) {
  const auto list = table.find(key);
  return list && std::ranges::count(list->texts(), type) > 0;
}

/// The node's sizes and counts that a table may limit.
std::map<std::string, int64_t> measurements_of(const Graph& graph, const Node& node,
                                               const LayerInfos& layers) {
  std::map<std::string, int64_t> measurements{{"kernel", node.integer("kernel_shape", 1)},
                                              {"stride", node.integer("strides", 1)},
                                              {"dilation", node.integer("dilations", 1)}};
  const Shape input =
      layers.contains(node.inputs.at(0)) ? layers.at(node.inputs[0]).shape : Shape();
  const Shape output =
      layers.contains(node.outputs[0]) ? layers.at(node.outputs[0]).shape : Shape();
  const bool weighted = node.type.starts_with("Conv") && graph.is_constant(node.inputs.at(1));
  if (const Shape kernel = weighted ? graph.shape_of(node.inputs[1]) : Shape(); kernel.size() > 2) {
    measurements["kernel"] = *std::max_element(kernel.begin() + 2, kernel.end());
    measurements["channels"] = std::max(kernel[0] / node.integer("group", 1), kernel[1]);
  } else if (input.size() == 4) {
    measurements["channels"] = input[1];
  }
  // A pool over the whole map becomes a global one.
  if (node.type.ends_with("Pool") && output.size() == 4 && output[2] * output[3] == 1)
    measurements["kernel"] = measurements["stride"] = 1;
  // Exporters give a Slice its steps only if they skip, or as ones for a cut across channels.
  if (node.type == "Slice" && node.inputs.size() > 4 && input.size() == 4 && output.size() == 4)
    measurements["stride"] = std::max(input[2] / std::max<int64_t>(output[2], 1),
                                      input[3] / std::max<int64_t>(output[3], 1));
  measurements["computed inputs"] =
      std::ranges::count_if(node.inputs, [&](const auto& name) { return layers.contains(name); });
  return measurements;
}

/// Describes the first of the target's limits that the node exceeds, or returns an empty string.
std::string exceeded_limit(const YamlValue& table, const Graph& graph, const Node& node,
                           const LayerInfos& layers) {
  const size_t rank =
      layers.contains(node.outputs[0]) ? layers.at(node.outputs[0]).shape.size() : 4;
  if (rank != 2 && rank != 4 && table_lists(table, "only-maps-and-vectors", node.type))
    return fmt::format("a rank of {}, where the NPU needs 2 or 4", rank);
  const auto all = table.find("limits");
  const auto limits = all ? all->find(lower(node.type)) : std::nullopt;
  if (!limits) return "";
  std::map<std::string, int64_t> measurements = measurements_of(graph, node, layers);
  for (const YamlValue& limit : limits->entries()) {
    const int64_t value = measurements[limit.key()];
    if (!limit.is_list() && value > limit.integer(0, 1 << 30))
      return fmt::format("{} of {}, past the limit of {}", limit.key(), value, limit.text());
    if (limit.is_list() && std::ranges::count(limit.texts(), std::to_string(value)) == 0)
      return fmt::format("{} of {}, which is none of {}", limit.key(), value, join(limit.texts()));
  }
  return "";
}

/// Whether the compiler absorbs a change of shape or layout into a neighbour on the NPU.
bool is_absorbed_layout_change(const YamlValue& table, const Graph& graph, const Node& node,
                               const LayerInfos& layers) {
  if (!table.find("absorbed-by")) return false;
  if (node.type == "Reshape" && layers.contains(node.inputs[0]) &&
      layers.contains(node.outputs[0])) {
    const Shape& from = layers.at(node.inputs[0]).shape;
    if (from.size() == 4 && from[1] == 1 &&
        layers.at(node.outputs[0]).shape == Shape{from[0], from[2], from[3], 1})
      return true;
  }
  if (node.type == "Transpose" && node.integers.contains("perm")) {
    const Shape& order = node.integers.at("perm");
    return order == Shape{0, 2, 3, 1} || order == Shape{0, 3, 1, 2};
  }
  const Node* next = graph.only_consumer(node.outputs[0]);
  return node.is_one_of({"Reshape", "Flatten", "Concat"}) && next &&
         (table_lists(table, "absorbed-by", next->type) ||
          (next->type == "Concat" && is_absorbed_layout_change(table, graph, *next, layers)));
}

}  // namespace

Json predict_placement(const YamlValue& table, const Graph& graph, const LayerInfos& layers) {
  const std::set<std::string> activations = graph.activations();
  std::vector<Json> entries(graph.nodes.size());
  std::set<std::string> read_on_npu;
  // From the outputs backwards, because where a node runs can depend on its readers.
  for (size_t i = entries.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    const std::string& output = node.outputs[0];
    std::string place, reason;
    const Node* before = node.inputs.empty() ? nullptr : graph.producer(node.inputs[0]);
    // Constants are folded, and two slices in a row become one.
    if (!activations.contains(output) ||
        (node.type == "Slice" && before && before->type == "Slice" &&
         graph.only_consumer(node.inputs[0]))) {
      place = "folded";
    } else if (is_absorbed_layout_change(table, graph, node, layers)) {
      place = "npu";
    } else if (!table_lists(table, "npu", node.type)) {
      place = table_lists(table, "cpu", node.type) ? "cpu" : "unsupported";
    } else {
      reason = exceeded_limit(table, graph, node, layers);
      if (reason.empty() && table_lists(table, "follow-their-readers", node.type) &&
          !read_on_npu.contains(output))
        reason = "nothing on the NPU reads it";
      place = reason.empty() ? "npu" : "cpu";
    }
    if (place == "npu") read_on_npu.insert(node.inputs.begin(), node.inputs.end());
    entries[i] = {{"name", node.name},
                  {"type", node.type},
                  {"shape", layers.contains(output) ? to_string(layers.at(output).shape) : ""},
                  {"runs_on", place},
                  {"reason", reason}};
  }
  // An operator that the NPU takes only at rank 4 (maps) or 2 (vectors) also goes to the CPU if it
  // reads a vector that the CPU has computed, or combines two computed tensors into a divisor.
  for (size_t i = 0; i < entries.size(); ++i) {
    const Node& node = graph.nodes[i];
    const auto is_from_cpu = [&](const std::string& name) {
      const Node* before = graph.producer(name);
      return before && before->type != "Reshape" &&
             entries[before - graph.nodes.data()]["runs_on"] == "cpu" && layers.contains(name) &&
             layers.at(name).shape.size() != 4;
    };
    if (entries[i]["runs_on"] != "npu" || !table_lists(table, "only-maps-and-vectors", node.type))
      continue;
    const Node* next = graph.only_consumer(node.outputs[0]);
    const bool makes_divisor = next && next->type == "Div" && next->inputs[1] == node.outputs[0] &&
                               measurements_of(graph, node, layers)["computed inputs"] == 2;
    if (makes_divisor || std::ranges::any_of(node.inputs, is_from_cpu))
      entries[i].update(
          {{"runs_on", "cpu"}, {"reason", "it works on vectors beside a node on the CPU"}});
  }
  return entries;
}

void mark_unlisted_nodes(const Target& target, Json& nodes) {
  const std::optional<YamlValue> table = operator_table(target);
  const std::optional<YamlValue> unlisted = table ? table->find("unlisted") : std::nullopt;
  if (!unlisted) return;
  const std::string own_prefix = unlisted->require("own-prefix").text();
  for (Json& node : nodes) {
    const std::string type = node["type"];
    if (node["runs_on"] != "cpu" || type.starts_with(own_prefix) ||
        table_lists(*table, "npu", type) || table_lists(*table, "cpu", type))
      continue;
    node.update({{"runs_on", "unsupported"}, {"reason", unlisted->require("reason").text()}});
  }
}

std::string node_in_message(const Graph& graph, const std::string& message) {
  const std::vector<std::string> words = split(message, " \t\n'\"`,()[]{}=");
  const auto mentions = [&](const std::string& name) {
    return std::ranges::any_of(words, [&](const std::string& word) {
      return word == name || word == name + "." || word == name + ":" || word == name + "!" ||
             word.ends_with(":" + name);
    });
  };
  auto node = std::ranges::find_if(
      graph.nodes, [&](const Node& one) { return mentions(one.name) || mentions(one.outputs[0]); });
  if (node == graph.nodes.end()) node = std::ranges::find_if(graph.nodes, mentions, &Node::type);
  return node == graph.nodes.end() ? ""
                                   : fmt::format(" at the node {} ({})", node->name, node->type);
}

}  // namespace npu
