// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/placement.h"

namespace npu {
namespace {

bool lists(const YamlValue& target, const char* key, const std::string& type) {
  const auto list = target.find(key);
  return list && std::ranges::count(list->texts(), type) > 0;
}

/// Describes the first of the target's limits that the node exceeds, or returns an empty string.
std::string past_limit(const YamlValue& target, const Graph& graph, const Node& node,
                       const Layers& layers) {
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

}  // namespace

Json predict_placement(const YamlValue& table, const Graph& graph, const Layers& layers) {
  const std::set<std::string> activations = graph.activations();
  Json nodes = Json::array();
  for (const Node& node : graph.nodes) {
    const std::string reason = past_limit(table, graph, node, layers);
    const char* place = !activations.contains(node.outputs[0]) ? "folded"
                        : lists(table, "npu", node.type)      ? (reason.empty() ? "npu" : "cpu")
                        : lists(table, "cpu", node.type)      ? "cpu"
                                                               : "unsupported";
    nodes.push_back({{"name", node.name},
                     {"type", node.type},
                     {"shape", layers.contains(node.outputs[0]) ? to_string(layers.at(node.outputs[0]).shape) : ""},
                     {"runs_on", place},
                     {"reason", reason}});
  }
  return nodes;
}

  std::string blamed_node(const Graph& graph, const std::string& message) {
    const std::vector<std::string> words = split(message, " \t\n'\"`,()[]{}=");
    const auto mentions = [&](const std::string& name) {
      return std::ranges::any_of(words, [&](const std::string& word) {
        return word == name || word == name + "." || word == name + ":" || word == name + "!" ||
               word.ends_with(":" + name);
      });
    };
    auto node = std::ranges::find_if(graph.nodes, [&](const Node& one) {
      return mentions(one.name) || mentions(one.outputs[0]);
    });
    if (node == graph.nodes.end()) node = std::ranges::find_if(graph.nodes, mentions, &Node::type);
    return node == graph.nodes.end() ? ""
                                    : fmt::format(" at the node {} ({})", node->name, node->type);
  }

}  // namespace npu
