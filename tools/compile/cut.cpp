// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/cut.h"

#include "graph/model_runner.h"

namespace npu {
namespace {

using Operation = Tail::Operation;

/// The operators that are one operation of the same name, element by element.
bool is_elementwise(const Node& node) {
  return node.is_one_of({"Sigmoid", "Exp", "Sqrt", "Tanh", "Add", "Sub", "Mul", "Div", "Pow"});
}

/// YOLOv8 and later versions take the mean of a distribution with a convolution of this kind.
bool is_weighted_sum(const Graph& graph, const Node& node) {
  if (node.type != "Conv" || node.inputs.size() != 2 || !graph.weights(node.inputs[1]))
    return false;
  const Shape kernel = graph.shape_of(node.inputs[1]);
  const Node* before = graph.producer(node.inputs[0]);
  if (before && before->type == "Transpose") before = graph.producer(before->inputs[0]);
  return before && before->type == "Softmax" && kernel.size() == 4 &&
         kernel == Shape{1, kernel[1], 1, 1} && node.integer("strides", 1) == 1 &&
         node.integer("pads", 0) == 0;
}

bool fits_in_tail(const Graph& graph, const Node& node, const LayerInfos& layers) {
  const bool all_inputs_are_data = is_elementwise(node) || node.type == "Concat";
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const std::string& name = node.inputs[i];
    const bool is_activation = layers.contains(name) && layers.at(name).type == DataType::float32 &&
                               layers.at(name).elements() > 0 && name != graph.inputs[0].name;
    const bool is_data = i == 0 || all_inputs_are_data;
    if (is_data && !is_activation && !graph.weights(name)) return false;
    if (!is_data && !name.empty() && !graph.is_constant(name)) return false;
  }
  if (!layers.contains(node.outputs[0]) || layers.at(node.outputs[0]).elements() == 0) return false;
  if (node.type == "Gather") return graph.integers(node, "", 1).size() == 1;
  return all_inputs_are_data || is_weighted_sum(graph, node) ||
         node.is_one_of({"Reshape", "Transpose", "Slice", "Split", "Expand", "Softmax", "ReduceSum",
                         "ReduceMax", "ReduceL2"});
}

/// Turns nodes into a tail's steps. A node that only rearranges becomes a view, and is not copied
/// until a Reshape or an output needs it dense.
class TailBuilder {
 public:
  TailBuilder(const Graph& graph, const LayerInfos& layers) : graph_(graph), layers_(layers) {}

  Tail tail;

  void add_input(const std::string& tensor, const std::string& name, bool channels_last) {
    const Shape& shape = layers_.at(tensor).shape;
    values_[tensor] =
        channels_last ? transposed(allocate({shape[0], shape[2], shape[3], shape[1]}), {0, 3, 1, 2})
                      : allocate(shape);
    tail.arrays.back().input = name;
  }

  void add_output(const std::string& tensor, const std::string& name) {
    copied(value_of(tensor));
    tail.arrays.back().output = name;
  }

  void add(const Node& node) {
    const Shape& shape = layers_.at(node.outputs[0]).shape;
    Value input = value_of(node.inputs[0]);
    const auto rank = std::ssize(input.shape);
    const auto axis = [&](int64_t default_axis) {
      return (node.integer("axis", default_axis) + rank) % rank;
    };
    Value& result = values_[node.outputs[0]];
    if (is_elementwise(node)) {
      std::vector<Value> operands;
      for (const std::string& name : node.inputs) operands.push_back(value_of(name));
      result = computed(Tail::operation_names.parse(lower(node.type)), shape, operands);
    } else if (node.type == "Reshape") {
      result = reshaped(input, shape);
    } else if (node.type == "Expand") {
      result = broadcast(input, shape);
    } else if (node.type == "Transpose") {
      result = transposed(input, graph_.integers(node, "perm", 1));
    } else if (node.type == "Slice") {
      result = sliced(input, node, shape);
    } else if (node.type == "Gather") {
      const int64_t side = input.shape[axis(0)], index = graph_.integers(node, "", 1)[0];
      result = reshaped(part_of(input, axis(0), (index + side) % side, 1), shape);
    } else if (node.type == "Split") {
      for (int64_t first = 0; const std::string& name : node.outputs) {
        const int64_t count = layers_.at(name).shape[axis(0)];
        values_[name] = part_of(input, axis(0), std::exchange(first, first + count), count);
      }
    } else if (node.type == "Concat") {
      result = concatenated(node, axis(0), shape);
    } else if (node.type == "Softmax") {
      result = graph_.opset >= 13 ? softmax(input, axis(-1), axis(-1) + 1)
                                  : softmax(input, axis(1), rank);
    } else if (node.type == "Conv") {
      result =
          reduced(Operation::sum,
                  computed(Operation::mul, input.shape, {input, value_of(node.inputs[1])}), shape);
    } else {
      result = reshaped(reduced_by(node, input), shape);
    }
  }

 private:
  struct Value {
    Tail::View view;
    Shape shape;
  };

  static Shape dense_strides(const Shape& shape) {
    return TensorInfo::dense("", DataType::uint8, shape).strides;
  }

  Value allocate(const Shape& shape) {
    tail.arrays.push_back({shape});
    return {{tail.arrays.size() - 1, 0, dense_strides(shape)}, shape};
  }

  Value value_of(const std::string& name) {
    if (!values_.contains(name)) {
      const Weights weights = graph_.weights(name).value();
      values_[name] = allocate(weights.shape);
      tail.arrays.back().values = weights.values;
    }
    return values_[name];
  }

  static Value broadcast(Value value, const Shape& shape) {
    Shape& strides = value.view.strides;
    for (size_t i = 0; i < strides.size(); ++i) strides[i] *= value.shape[i] == 1 ? 0 : 1;
    strides.insert(strides.begin(), shape.size() - strides.size(), 0);
    return {value.view, shape};
  }

  /// `values` begins with the destination.
  void add_step(Operation operation, Shape shape, const std::vector<Value>& values) {
    if (shape.empty()) shape = {1};
    Tail::Step& step = tail.steps.emplace_back(Tail::Step{operation, shape});
    for (const Value& value : values) step.views.push_back(broadcast(value, shape).view);
  }

  Value computed(Operation operation, const Shape& shape, std::vector<Value> operands) {
    operands.insert(operands.begin(), allocate(shape));
    add_step(operation, shape, operands);
    return operands[0];
  }

  Value copied(const Value& value) { return computed(Operation::copy, value.shape, {value}); }

  Value reshaped(Value value, const Shape& shape) {
    const Value dense{{0, 0, dense_strides(value.shape)}, value.shape};
    if (broadcast(value, value.shape).view.strides != broadcast(dense, value.shape).view.strides)
      value = copied(value);
    return {{value.view.array, value.view.offset, dense_strides(shape)}, shape};
  }

  static Value transposed(const Value& value, const Shape& order) {
    Value result = value;
    for (size_t i = 0; i < value.shape.size(); ++i) {
      const size_t from = order.empty() ? value.shape.size() - 1 - i : order[i];
      result.shape[i] = value.shape[from];
      result.view.strides[i] = value.view.strides[from];
    }
    return result;
  }

  static Value part_of(Value value, int64_t axis, int64_t first, int64_t count, int64_t step = 1) {
    value.view.offset += first * value.view.strides[axis];
    value.view.strides[axis] *= count > 1 ? step : 1;
    value.shape[axis] = count;
    return value;
  }

  Value sliced(Value value, const Node& node, const Shape& shape) const {
    const Shape starts = graph_.integers(node, "starts", 1),
                axes = graph_.integers(node, "axes", 3), steps = graph_.integers(node, "steps", 4);
    const auto rank = std::ssize(shape);
    for (int64_t i = 0; i < std::ssize(starts); ++i) {
      const int64_t axis = axes.empty() ? i : (axes[i] + rank) % rank, side = value.shape[axis];
      const int64_t first =
          std::clamp<int64_t>(starts[i] + (starts[i] < 0 ? side : 0), 0, side - 1);
      value = part_of(value, axis, first, shape[axis], steps.empty() ? 1 : steps[i]);
    }
    return value;
  }

  Value concatenated(const Node& node, int64_t axis, const Shape& shape) {
    Value whole = allocate(shape);
    for (int64_t first = 0; const std::string& name : node.inputs) {
      const Value part = value_of(name);
      add_step(Operation::copy, part.shape, {part_of(whole, axis, first, part.shape[axis]), part});
      first += part.shape[axis];
    }
    return whole;
  }

  /// `shape` has a 1 for each dimension that is reduced.
  Value reduced(Operation operation, const Value& value, const Shape& shape) {
    // A maximum starts from the first element, and a sum from zero.
    Value result = operation == Operation::max ? copied({value.view, shape}) : allocate(shape);
    add_step(operation, value.shape, {result, value});
    return result;
  }

  Value reduced_by(const Node& node, const Value& value) {
    const Shape axes = graph_.integers(node, "axes", 1);
    const auto rank = std::ssize(value.shape);
    Shape shape = axes.empty() ? Shape(rank, 1) : value.shape;
    for (const int64_t axis : axes) shape[(axis + rank) % rank] = 1;
    if (node.type != "ReduceL2")
      return reduced(node.type == "ReduceMax" ? Operation::max : Operation::sum, value, shape);
    const Value squares = computed(Operation::mul, value.shape, {value, value});
    return computed(Operation::sqrt, shape, {reduced(Operation::sum, squares, shape)});
  }

  Value softmax(const Value& value, int64_t first_axis, int64_t end_axis) {
    Shape groups = value.shape;
    std::fill(groups.begin() + first_axis, groups.begin() + end_axis, 1);
    Value result =
        computed(Operation::sub, value.shape, {value, reduced(Operation::max, value, groups)});
    add_step(Operation::exp, value.shape, {result, result});
    add_step(Operation::div, value.shape,
             {result, result, reduced(Operation::sum, result, groups)});
    return result;
  }

  const Graph& graph_;
  const LayerInfos& layers_;
  std::map<std::string, Value> values_;
};

}  // namespace

Cut cut_tail(Graph& graph, const std::vector<std::string>& names, Layout layout) {
  const LayerInfos layers = measure_layers(graph, {graph.inputs[0].shape});
  Cut cut;
  std::set<std::string> read_by_body, made_by_body;
  std::vector<Node> body;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool feeds_body = std::ranges::any_of(
        node->outputs, [&](const std::string& name) { return read_by_body.contains(name); });
    if (!feeds_body && fits_in_tail(graph, *node, layers)) {
      cut.host_nodes.insert(cut.host_nodes.begin(), *node);
      continue;
    }
    body.insert(body.begin(), *node);
    read_by_body.insert(node->inputs.begin(), node->inputs.end());
    made_by_body.insert(node->outputs.begin(), node->outputs.end());
  }

  TailBuilder builder(graph, layers);
  std::vector<std::string> heads;
  const auto needs_transpose = [&](const std::string& name) {
    return layout == Layout::nhwc && layers.at(name).shape.size() == 4;
  };
  const auto add_head_if_from_body = [&](const std::string& name) {
    if (!made_by_body.contains(name) || std::ranges::count(heads, name) > 0) return;
    builder.add_input(name, "head" + std::to_string(heads.size()), needs_transpose(name));
    heads.push_back(name);
  };
  for (const Node& node : cut.host_nodes) {
    std::ranges::for_each(node.inputs, add_head_if_from_body);
    builder.add(node);
  }
  for (size_t i = 0; i < names.size(); ++i) {
    add_head_if_from_body(graph.outputs[i]);
    builder.add_output(graph.outputs[i], names[i]);
  }
  cut.tail = std::move(builder.tail);

  graph.nodes = std::move(body);
  graph.outputs = heads;
  for (size_t i = 0; i < heads.size(); ++i) {
    const std::string name = "head" + std::to_string(i);
    if (graph.producer(name))
      throw Error("the model has a tensor named {}, a name that the cut needs. Rename it.", name);
    if (needs_transpose(heads[i])) {
      graph.nodes.push_back(transpose_node(name + "_nhwc", heads[i], name, {0, 2, 3, 1}));
      graph.outputs[i] = name;
    } else {
      graph.rename_tensor(heads[i], name);
    }
  }
  return cut;
}

}  // namespace npu
