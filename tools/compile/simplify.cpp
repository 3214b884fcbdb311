// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/simplify.h"

#include "graph/model_runner.h"
#include "npu/tensor/reader.h"
#include "quantize/rewrites.h"

namespace npu {
namespace {

constexpr int64_t onnx_float32 = 1, onnx_float16 = 10;

/// Puts every constant that a working node reads into graph.constants, unless it is stored as
/// float32 already. ONNX Runtime computes them.
void fold_constants(Graph& graph) {
  const std::set<std::string> activations = graph.activations();
  std::set<std::string> wanted;
  for (const Node& node : graph.nodes) {
    if (!activations.contains(node.outputs[0])) continue;
    // The condition of Where is boolean, which gst-npu does not read.
    for (const std::string& name : std::span(node.inputs).subspan(node.type == "Where" ? 1 : 0)) {
      if (!name.empty() && !activations.contains(name) && !graph.weights(name)) wanted.insert(name);
    }
  }
  if (wanted.empty()) return;
  Graph probe = graph;
  probe.outputs.clear();
  for (const std::string& name : wanted)
    probe.nodes.push_back({"Identity", {name}, {probe.outputs.emplace_back("value of " + name)}});
  probe.prune();
  auto name = wanted.begin();
  for (const Tensor& tensor : ModelRunner("onnxruntime", probe, {graph.inputs[0].shape}).run()) {
    const std::string& own = *name++;
    graph.constants[own] = tensor.dense_copy();
    if (tensor.info.type == DataType::float16) {
      const auto widened =
          graph.constants.extract(graph.add({tensor.info.shape, real_values(tensor)}));
      graph.constants[own] = widened.mapped();
    }
  }
  graph.prune();
}

void widen_float16(Graph& graph) {
  if (graph.inputs[0].type == DataType::float16) graph.inputs[0].type = DataType::float32;
  for (Node& node : graph.nodes) {
    if (node.type == "Cast" && node.integer("to", 0) == onnx_float16)
      node.integers["to"] = {onnx_float32};
  }
}

/// A constant's values, whatever its type. A missing optional input is zero.
std::vector<float> values_of(const Graph& graph, const Node& node, size_t index) {
  if (index >= node.inputs.size() || node.inputs[index].empty()) return {0};
  const std::optional<Weights> weights = graph.weights(node.inputs[index]);
  return weights ? weights->values : real_values(graph.constants.at(node.inputs[index]));
}

/// Dynamic quantisation turns a layer into DynamicQuantizeLinear, an integer operator, a Cast and a
/// Mul by both scales. This puts the float layer back, with the rounded weights.
void restore_float_layer(Graph& graph, Node& node) {
  const Node* quantise = graph.producer(node.inputs[0]);
  const Node* cast = graph.only_consumer(node.outputs[0]);
  const Node* rescale = cast ? graph.only_consumer(cast->outputs[0]) : nullptr;
  const Node* scales =
      rescale && rescale->type == "Mul" ? graph.producer(rescale->inputs[1]) : nullptr;
  if (!quantise || quantise->type != "DynamicQuantizeLinear" || !scales || scales->type != "Mul" ||
      !graph.is_constant(scales->inputs[1]) || !graph.is_constant(node.inputs[1])) {
    throw Error(
        "the node {} is quantised in a way that cannot be undone. Start from the float model.",
        node.name);
  }
  const bool is_conv = node.type == "ConvInteger";
  Weights weights{graph.shape_of(node.inputs[1]), values_of(graph, node, 1)};
  const std::vector<float> zeros = values_of(graph, node, 3), steps = values_of(graph, *scales, 1);
  for (size_t i = 0; i < weights.values.size(); ++i) {
    const size_t channel = is_conv ? i / (weights.values.size() / weights.shape[0]) : i;
    weights.values[i] =
        (weights.values[i] - zeros[channel % zeros.size()]) * steps[channel % steps.size()];
  }
  node.type = is_conv ? "Conv" : "MatMul";
  node.inputs = {quantise->inputs[0], graph.add(weights)};
  graph.replace_reads(rescale->outputs[0], node.outputs[0]);
}

void undo_quantisation(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.type.starts_with("QLinear") || node.type == "QGemm")
      throw Error("the node {} is a {}, which cannot be undone. Start from the float model.",
                  node.name, node.type);
    if (node.is_one_of({"ConvInteger", "MatMulInteger"})) restore_float_layer(graph, node);
    if (node.type != "DequantizeLinear") continue;
    if (const Node* before = graph.producer(node.inputs[0]);
        before && before->type == "QuantizeLinear") {
      // A quantiser drops a Relu or a Clip that the range itself performs.
      const float step = values_of(graph, *before, 1)[0], zero = values_of(graph, *before, 2)[0];
      const bool is_signed = before->inputs.size() > 2 &&
                             graph.constants.at(before->inputs[2]).info.type == DataType::int8;
      if (zero != (is_signed ? -128.F : 0.F)) {
        graph.replace_reads(node.outputs[0], before->inputs[0]);
        continue;
      }
      const std::vector<std::string> inputs{before->inputs[0], graph.add({{}, {0}}),
                                            graph.add({{}, {255 * step}})};
      node = graph.opset < 11 ? replacement_for(node, "Relu", {inputs[0]})
                              : replacement_for(node, "Clip", inputs);
    }
  }
  graph.prune();
}

void take_channels_first(Graph& graph) {
  TensorInfo& input = graph.inputs[0];
  const std::string old = std::exchange(input.name, input.name + "_nchw");
  input.shape = {input.shape[0], input.shape[3], input.shape[1], input.shape[2]};
  const Node* first = graph.only_consumer(old);
  if (first && first->type == "Transpose" &&
      graph.integers(*first, "perm", 1) == Shape{0, 3, 1, 2}) {
    graph.replace_reads(first->outputs[0], input.name);
  } else {
    graph.nodes.insert(graph.nodes.begin(), transpose_node(old, input.name, old, {0, 2, 3, 1}));
  }
  graph.prune();
}

/// Leaves Reshape, with its whole shape spelt out, as the only operator that just relabels.
void normalise_reshapes(Graph& graph, const LayerInfos& layers) {
  for (Node& node : graph.nodes) {
    if (!layers.contains(node.outputs[0]) || !layers.contains(node.inputs.at(0))) continue;
    const TensorInfo &from = layers.at(node.inputs[0]), &to = layers.at(node.outputs[0]);
    const bool reshapes = node.is_one_of({"Reshape", "Flatten", "Squeeze", "Unsqueeze"});
    if ((reshapes || node.is_one_of({"Identity", "Dropout", "Cast"})) && from.type == to.type &&
        from.shape == to.shape) {
      graph.replace_reads(node.outputs[0], node.inputs[0]);
    } else if (reshapes) {
      const std::string shape = graph.add(DataType::int64, {std::ssize(to.shape)}, to.shape);
      node = replacement_for(node, "Reshape", {node.inputs[0], shape});
    } else if (node.type == "ReduceMean" && from.shape.size() == 4 &&
               to.shape == Shape{from.shape[0], from.shape[1], 1, 1}) {
      node = replacement_for(node, "GlobalAveragePool", {node.inputs[0]});
    }
  }
  graph.prune();
}

/// Turns a fully connected layer on a flattened feature map into a convolution over the whole
/// map. Some NPUs cannot flatten, and would hand the map to the CPU and take it back.
void convolve_dense_layers(Graph& graph, const LayerInfos& layers) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node node = graph.nodes[i];
    const Node* flatten =
        node.is_one_of({"Gemm", "MatMul"}) ? graph.producer(node.inputs[0]) : nullptr;
    if (!flatten || flatten->type != "Reshape" || !layers.contains(flatten->inputs[0])) continue;
    const Shape &map = layers.at(flatten->inputs[0]).shape,
                &result = layers.at(node.outputs[0]).shape;
    const std::optional<Weights> matrix = graph.weights(node.inputs[1]);
    const bool is_unscaled =
        std::ranges::all_of(node.reals, [](const auto& real) { return real.second == 1; });
    if (!matrix || !is_unscaled || map.size() != 4 || std::max(map[2], map[3]) > 7 ||
        result.size() != 2 || result[0] != 1 ||
        (node.inputs.size() > 2 &&
         (!graph.weights(node.inputs[2]) || graph.shape_of(node.inputs[2]) != Shape{result[1]})))
      continue;
    Weights kernel{{result[1], map[1], map[2], map[3]}, matrix->values};
    const size_t per_channel = kernel.values.size() / result[1];
    for (size_t at = 0; node.integer("transB", 0) == 0 && at < kernel.values.size(); ++at)
      kernel.values[at] = matrix->values[at % per_channel * result[1] + at / per_channel];
    Node conv{.type = "Conv",
              .inputs = node.inputs,
              .outputs = {graph.fresh_name()},
              .integers = {{"kernel_shape", {map[2], map[3]}}},
              .name = node.name};
    conv.inputs[0] = flatten->inputs[0];
    conv.inputs[1] = graph.add(kernel);
    graph.nodes[i] = replacement_for(node, "Reshape",
                                     {conv.outputs[0], graph.add(DataType::int64, {2}, result)});
    graph.nodes[i].name += "_flat";
    graph.nodes.insert(graph.nodes.begin() + static_cast<ptrdiff_t>(i++), conv);
  }
  graph.prune();
}

/// Makes a constant that is added to each channel after a convolution into its bias.
void fold_biases(Graph& graph) {
  for (Node& conv : graph.nodes) {
    const Node* add = conv.type == "Conv" && conv.inputs.size() == 2
                          ? graph.only_consumer(conv.outputs[0])
                          : nullptr;
    const auto bias = add && add->type == "Add" ? graph.weights(add->inputs[1]) : std::nullopt;
    if (!bias || !graph.is_constant(conv.inputs[1])) continue;
    const int64_t channels = graph.shape_of(conv.inputs[1])[0];
    if (bias->shape != Shape{1, channels, 1, 1} && bias->shape != Shape{channels, 1, 1}) continue;
    conv.inputs.push_back(graph.add({{channels}, bias->values}));
    graph.replace_reads(add->outputs[0], conv.outputs[0]);
  }
  graph.prune();
}

/// Follows Slice nodes back from a tensor. If together they take every second row and column of a
/// feature map, returns that map, and the first row and column.
std::optional<std::pair<std::string, Shape>> subsampled_source(const Graph& graph,
                                                               std::string tensor) {
  Shape offsets(4), steps(4, 1);
  for (const Node* slice = nullptr; (slice = graph.producer(tensor)) && slice->type == "Slice";
       tensor = slice->inputs[0]) {
    const Shape starts = graph.integers(*slice, "starts", 1),
                axes = graph.integers(*slice, "axes", 3),
                strides = graph.integers(*slice, "steps", 4);
    if (axes.size() != starts.size() || strides.size() != starts.size()) return std::nullopt;
    for (size_t i = 0; i < axes.size(); ++i) {
      offsets.at((axes[i] + 4) % 4) += starts[i];
      steps.at((axes[i] + 4) % 4) *= strides[i];
    }
  }
  const auto [min_offset, max_offset] = std::ranges::minmax(offsets);
  if (steps != Shape{1, 1, 2, 2} || min_offset < 0 || max_offset > 1) return std::nullopt;
  return {{tensor, {offsets[2], offsets[3]}}};
}

/// YOLOX and early YOLOv5 stack four interleaved quarters of the picture, which NPUs leave to the
/// CPU. The convolution after them can do the same with a kernel and a stride twice as large.
void fold_focus(Graph& graph, const LayerInfos& layers) {
  for (Node& conv : graph.nodes) {
    const Node* stack = conv.type == "Conv" ? graph.producer(conv.inputs[0]) : nullptr;
    if (!stack || stack->type != "Concat" || stack->inputs.size() != 4 ||
        stack->integer("axis", 0) != 1 || conv.integer("group", 1) != 1 ||
        conv.integer("strides", 1) != 1 || conv.integer("dilations", 1) != 1)
      continue;
    const std::optional<Weights> small = graph.weights(conv.inputs[1]);
    std::vector<std::pair<std::string, Shape>> quarters;
    for (const std::string& name : stack->inputs) {
      const auto quarter = subsampled_source(graph, name);
      if (quarter && (quarters.empty() || quarter->first == quarters[0].first))
        quarters.push_back(*quarter);
    }
    if (!small || small->shape.size() != 4 || quarters.size() != 4) continue;
    const Shape &whole = layers.at(quarters[0].first).shape,
                &stacked = layers.at(conv.inputs[0]).shape;
    if (stacked != Shape{1, 4 * whole[1], whole[2] / 2, whole[3] / 2} ||
        (whole[2] | whole[3]) % 2 != 0)
      continue;
    const int64_t channels = whole[1], height = small->shape[2], width = small->shape[3];
    Weights large{{small->shape[0], channels, 2 * height, 2 * width},
                  std::vector<float>(small->values.size())};
    for (int64_t i = 0; i < std::ssize(small->values); ++i) {
      // The small kernel's axes are output channel, quarter, channel, row and column.
      const int64_t plane = i / (height * width);
      const Shape& offset = quarters[plane / channels % 4].second;
      const int64_t row = 2 * (i / width % height) + offset[0],
                    column = 2 * (i % width) + offset[1],
                    large_plane = plane / (4 * channels) * channels + plane % channels;
      large.values[(large_plane * 2 * height + row) * 2 * width + column] += small->values[i];
    }
    conv.inputs[0] = quarters[0].first;
    conv.inputs[1] = graph.add(large);
    conv.integers["kernel_shape"] = {2 * height, 2 * width};
    conv.integers["strides"] = {2, 2};
    for (int64_t& pad : conv.integers.try_emplace("pads", Shape(4)).first->second) pad *= 2;
  }
  graph.prune();
}

}  // namespace

void simplify(Graph& graph, Shape shape, Layout layout) {
  graph.inputs[0].shape = std::move(shape);
  // The file's own description of the outputs may have open sides, or float16.
  for (const std::string& name : std::vector(graph.outputs))
    graph.rename_tensor(name, graph.fresh_name());
  fold_constants(graph);
  widen_float16(graph);
  if (graph.inputs[0].type != DataType::float32)
    throw Error("its input is {}. Export it with a float32 input.",
                data_type_names.of(graph.inputs[0].type));
  undo_quantisation(graph);
  if (layout == Layout::nhwc) take_channels_first(graph);
  const LayerInfos layers = measure_layers(graph, {graph.inputs[0].shape});
  normalise_reshapes(graph, layers);
  convolve_dense_layers(graph, layers);
  fold_focus(graph, layers);
  fold_biases(graph);
  fold_batch_norms(graph);
}

}  // namespace npu
