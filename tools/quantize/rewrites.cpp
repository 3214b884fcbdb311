// SPDX-License-Identifier: LGPL-2.1-or-later
#include "quantize/rewrites.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace npu {
namespace {

std::string equalisation_key(const std::string& tensor) { return "gst-npu gains of " + tensor; }

/// Makes each output channel `gains` times as large, and then adds `shifts`.
void scale_outputs(Graph& graph, Node& conv, std::span<const float> gains,
                   std::span<const float> shifts = {}) {
  Weights kernel = *kernel_of(graph, conv);
  conv.inputs.resize(3);
  Weights bias = graph.weights(conv.inputs[2])
                     .value_or(Weights{{kernel.shape[0]}, std::vector<float>(gains.size())});
  const size_t per_channel = kernel.values.size() / gains.size();
  for (size_t i = 0; i < kernel.values.size(); ++i) kernel.values[i] *= gains[i / per_channel];
  for (size_t i = 0; i < gains.size(); ++i)
    bias.values[i] = bias.values[i] * gains[i] + (shifts.empty() ? 0 : shifts[i]);
  conv.inputs[1] = graph.add(kernel);
  conv.inputs[2] = graph.add(bias);
}

bool is_relu6(const Graph& graph, const Node& node) {
  const auto limit = [&](const char* attribute, size_t index) {
    if (node.reals.contains(attribute)) return std::vector{node.reals.at(attribute)};
    return graph.weights(index < node.inputs.size() ? node.inputs[index] : "")
        .value_or(Weights())
        .values;
  };
  return node.type == "Clip" && limit("min", 1) == std::vector{0.F} &&
         limit("max", 2) == std::vector{6.F};
}

/// The gains that would make every channel as wide as the widest.
std::vector<float> range_equalising_gains(const Statistics& tensor) {
  constexpr float max_gain = 1024;
  const float widest = tensor.whole().magnitude() + 1e-20F;
  std::vector<float> gains;
  for (const Statistics::Channel& channel : tensor.channels)
    gains.push_back(widest /
                    std::max(Range{channel.low, channel.high}.magnitude(), widest / max_gain));
  return gains;
}

/// Whether one grid of 256 levels is too coarse for a sigmoid of the tensor, or for its narrow
/// channels.
bool needs_separate_gate(const Statistics& tensor) {
  constexpr float max_magnitude = 16, max_rms_gain = 4;
  const std::vector<float> gains = range_equalising_gains(tensor);
  return tensor.whole().magnitude() > max_magnitude ||
         std::inner_product(gains.begin(), gains.end(), gains.begin(), 0.F) >
             max_rms_gain * max_rms_gain * static_cast<float>(gains.size());
}

/// Returns channel gains that balance the activations against the weights that read them. A
/// depthwise kernel already has a scale for each channel, so there the activations matter most.
std::vector<float> balancing_gains(const Graph& graph, const Statistics& before,
                                   const std::vector<const Node*>& readers) {
  const size_t channels = before.channels.size();
  std::vector<float> weight_energies(channels, 1e-3F);
  bool depthwise = true;
  for (const Node* reader : readers) {
    const Weights kernel = *kernel_of(graph, *reader);
    if (kernel.shape[1] == 1) continue;
    depthwise = false;
    const size_t per_channel = kernel.values.size() / kernel.shape[0];
    for (size_t first = 0; first < kernel.values.size(); first += per_channel) {
      const float largest =
          std::abs(std::ranges::max(std::span(kernel.values).subspan(first, per_channel), {},
                                    [](float value) { return std::abs(value); })) +
          1e-20F;
      for (size_t i = first; i < first + per_channel; ++i)
        weight_energies[input_channel(*reader, kernel, i)] +=
            std::pow(kernel.values[i] / largest, 2.F);
    }
  }
  std::vector<float> gains = range_equalising_gains(before);
  float largest_range = 1e-20F;
  for (size_t i = 0; i < channels; ++i) {
    const float relative_range = 1 / std::min(gains[i], 64.F);  // The widest channel's is 1.
    gains[i] = depthwise ? std::pow(relative_range, -0.8F)
                         : std::sqrt(std::sqrt(weight_energies[i]) / relative_range);
    largest_range = std::max(largest_range, gains[i] * relative_range);
  }
  // The tensor as a whole keeps its range.
  for (float& gain : gains) gain /= largest_range;
  return gains;
}

}  // namespace

std::optional<Weights> kernel_of(const Graph& graph, const Node& node) {
  if (node.type != "Conv" || node.inputs.size() < 2 ||
      (node.inputs.size() > 2 && !node.inputs[2].empty() && !graph.weights(node.inputs[2])))
    return std::nullopt;
  return graph.weights(node.inputs[1]);
}

size_t input_channel(const Node& conv, const Weights& kernel, size_t index) {
  const size_t per_channel = kernel.values.size() / kernel.shape[0];
  const size_t per_group = kernel.shape[0] / conv.integer("group", 1);
  return index / per_channel / per_group * kernel.shape[1] +
         index % per_channel / (per_channel / kernel.shape[1]);
}

void fold_batch_norms(Graph& graph) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& conv = graph.nodes[i];
    const Node* norm = graph.only_consumer(conv.outputs[0]);
    if (!norm || norm->type != "BatchNormalization" || norm->inputs.size() != 5 ||
        !kernel_of(graph, conv))
      continue;
    const auto term = [&](size_t input) {
      return graph.weights(norm->inputs[input]).value_or(Weights()).values;
    };
    std::vector<float> gains = term(1), shifts = term(2);
    const std::vector<float> means = term(3), variances = term(4);
    const size_t channels = graph.shape_of(conv.inputs[1])[0];
    if (gains.size() != channels || shifts.size() != channels || means.size() != channels ||
        variances.size() != channels)
      continue;
    const float epsilon = norm->reals.contains("epsilon") ? norm->reals.at("epsilon") : 1e-5F;
    for (size_t channel = 0; channel < channels; ++channel) {
      gains[channel] /= std::sqrt(variances[channel] + epsilon);
      shifts[channel] -= means[channel] * gains[channel];
    }
    scale_outputs(graph, conv, gains, shifts);
    conv.outputs[0] = norm->outputs[0];
    graph.nodes.erase(graph.nodes.begin() + (norm - graph.nodes.data()));
  }
}

bool separate_silu_gates(Graph& graph, const Calibration& calibration) {
  // Beyond this, a sigmoid is within 0.00005 of 0 or 1.
  constexpr float saturation = 10;
  const size_t before = graph.nodes.size();
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    Node copy = graph.nodes[i];
    const std::string conv_output = copy.outputs[0];
    const std::vector<const Node*> readers = graph.consumers(conv_output);
    if (!kernel_of(graph, copy) || !calibration.contains(conv_output) || readers.size() != 2 ||
        readers[0]->type != "Sigmoid" || readers[1]->type != "Mul" ||
        graph.only_consumer(readers[0]->outputs[0]) != readers[1] ||
        !needs_separate_gate(calibration.at(conv_output)))
      continue;

    // The copy maps the sigmoid's unsaturated range onto a ReLU6, which every compiler fuses with
    // it.
    const int64_t channels = graph.shape_of(copy.inputs[1])[0];
    const auto for_all_channels = [&](float value) { return std::vector<float>(channels, value); };
    const auto scalar = [&](float value) { return graph.add({{}, {value}}); };
    scale_outputs(graph, copy, for_all_channels(3 / saturation), for_all_channels(3));
    copy.name = copy.outputs[0] = conv_output + ".gate";
    const std::string clipped = conv_output + ".clipped", restored = conv_output + ".restored";
    const Node clip{.type = "Clip",
                    .inputs = {copy.name, scalar(0), scalar(6)},
                    .outputs = {clipped},
                    .name = clipped};
    const Node restore{
        .type = "Conv",
        .inputs = {clipped, graph.add({{channels, 1, 1, 1}, for_all_channels(saturation / 3)}),
                   graph.add({{channels}, for_all_channels(-saturation)})},
        .outputs = {restored},
        .integers = {{"group", {channels}}, {"kernel_shape", {1, 1}}},
        .name = restored};
    graph.nodes[readers[0] - graph.nodes.data()].inputs[0] = restored;
    graph.nodes.insert(graph.nodes.begin() + static_cast<ptrdiff_t>(i), {copy, clip, restore});
    i += 3;
  }
  return graph.nodes.size() > before;
}

void equalise_channels(Graph& graph, Calibration& calibration, bool through_relu6) {
  for (Node& conv : graph.nodes) {
    std::vector<std::string> scaled_tensors{conv.outputs[0]};
    const Node* next = graph.only_consumer(scaled_tensors[0]);
    const bool has_relu6 = through_relu6 && next && is_relu6(graph, *next);
    const Node* gate =
        next && next->type == "Mul" && next->inputs[0] != next->inputs[1]
            ? graph.producer(next->inputs[next->inputs[0] == scaled_tensors[0] ? 1 : 0])
            : nullptr;
    const bool is_gated = gate && gate->type == "Sigmoid";
    if (has_relu6 || is_gated || (next && next->is_one_of({"Relu", "LeakyRelu"})))
      scaled_tensors.push_back(next->outputs[0]);
    const std::vector<const Node*> readers = graph.consumers(scaled_tensors.back());
    const auto can_absorb_gains = [&](const Node* reader) {
      return kernel_of(graph, *reader) && reader->inputs[0] == scaled_tensors.back();
    };
    if (!kernel_of(graph, conv) || readers.empty() ||
        !std::ranges::all_of(readers, can_absorb_gains) ||
        !calibration.contains(scaled_tensors.back()) ||
        std::ranges::find(graph.outputs, scaled_tensors.back()) != graph.outputs.end()) {
      continue;
    }
    const bool keeps_negatives = (is_gated || (next && next->type == "LeakyRelu")) &&
                                 calibration.contains(scaled_tensors[0]);
    const Statistics& before =
        calibration[keeps_negatives ? scaled_tensors[0] : scaled_tensors.back()];
    // A gated tensor is rounded twice, so its range matters more than the weights that read it.
    std::vector<float> gains =
        is_gated ? range_equalising_gains(before) : balancing_gains(graph, before, readers);
    // A channel that comes near the limit must keep its size, and no other may be brought to it.
    for (size_t i = 0; has_relu6 && i < gains.size(); ++i)
      gains[i] = std::max(1.F, std::min(gains[i], 5.5F / (before.channels[i].high + 1e-3F)));
    scale_outputs(graph, conv, gains);
    for (const Node* reader : readers) {
      Weights kernel = *kernel_of(graph, *reader);
      for (size_t i = 0; i < kernel.values.size(); ++i)
        kernel.values[i] /= gains[input_channel(*reader, kernel, i)];
      graph.nodes[reader - graph.nodes.data()].inputs[1] = graph.add(kernel);
    }
    std::string text;
    for (const float gain : gains) text += fmt::format("{:.3g} ", gain);
    for (const std::string& tensor : scaled_tensors) {
      graph.metadata[equalisation_key(tensor)] =
          tensor == scaled_tensors[0] ? text : scaled_tensors[0];
      for (size_t i = 0; calibration.contains(tensor) && i < gains.size(); ++i) {
        Statistics::Channel& channel = calibration[tensor].channels[i];
        channel = {channel.low * gains[i], channel.high * gains[i], channel.mean * gains[i]};
      }
    }
  }
}

void round_weights(Graph& graph, const Calibration& calibration) {
  for (Node& conv : graph.nodes) {
    std::optional<Weights> kernel = kernel_of(graph, conv);
    if (!kernel || !calibration.contains(conv.inputs[0])) continue;
    const std::vector<Statistics::Channel>& inputs = calibration.at(conv.inputs[0]).channels;
    std::vector<float> shifts(kernel->shape[0]);
    const size_t per_channel = kernel->values.size() / shifts.size();
    for (size_t first = 0; first < kernel->values.size(); first += per_channel) {
      const auto [low, high] =
          std::ranges::minmax(std::span(kernel->values).subspan(first, per_channel));
      const float step = std::max({-low, high, 1e-20F}) / 127;
      for (size_t i = first; i < first + per_channel; ++i) {
        float& weight = kernel->values[i];
        const float rounded = std::nearbyint(weight / step) * step;
        shifts[i / per_channel] +=
            (std::exchange(weight, rounded) - rounded) *
            static_cast<float>(inputs.at(input_channel(conv, *kernel, i)).mean);
      }
    }
    conv.inputs[1] = graph.add(*kernel);
    scale_outputs(graph, conv, std::vector(shifts.size(), 1.F), shifts);
  }
}

std::vector<float> equalisation_of(const Graph& graph, const std::string& tensor) {
  auto found = graph.metadata.find(equalisation_key(tensor));
  // For the output of an activation, the entry holds the name of the tensor before it.
  if (found != graph.metadata.end() && !found->second.ends_with(' '))
    found = graph.metadata.find(equalisation_key(found->second));
  if (found == graph.metadata.end()) return {};
  std::vector<float> gains;
  for (const std::string& word : split(found->second, " "))
    gains.push_back(parse_number<float>(word).value_or(1));
  return gains;
}

void take_nv12(Graph& graph, const InputSpec& input, Colorimetry colorimetry) {
  const TensorInfo float_input = graph.inputs[0];
  const int64_t width = input.size.width, height = input.size.height;
  if (graph.inputs.size() != 1 || float_input.shape.size() != 4 ||
      (input.format != PixelFormat::rgb && input.format != PixelFormat::bgr) ||
      (width | height) % 2 != 0) {
    throw Error("--input nv12 needs one input of rgb or bgr, with even sides");
  }
  std::vector<Node> front;
  const auto apply = [&](Node node) {
    node.outputs = {node.name = graph.fresh_name()};
    return front.emplace_back(std::move(node)).name;
  };
  const auto list = [&](const std::vector<int64_t>& values) {
    return graph.add(DataType::int64, {std::ssize(values)}, values);
  };
  graph.inputs[0] = TensorInfo::dense(float_input.name + "_nv12", DataType::uint8,
                                      {float_input.shape[0], height * 3 / 2, width});
  const std::string levels = apply({"Cast", {graph.inputs[0].name}, {}, {{"to", {1}}}});
  const auto rows = [&](int64_t first, int64_t end, const std::vector<int64_t>& shape) {
    return apply(
        {"Reshape",
         {apply({"Slice", {levels, list({first}), list({end}), list({1})}}), list(shape)}});
  };
  const std::string luma = rows(0, height, {-1, 1, height, width});
  std::string chroma = apply({"Transpose",
                              {rows(height, height * 3 / 2, {-1, height / 2, width / 2, 2})},
                              {},
                              {{"perm", {0, 3, 1, 2}}}});
  chroma = apply(
      {"Resize", {chroma, "", graph.add({{4}, {1, 1, 2, 2}})}, {}, {}, {}, {{"mode", "linear"}}});

  Weights matrix{{3, 3, 1, 1}, {}}, offsets{{3}, {}}, means{{3, 1, 1}, {}}, scales = means;
  for (size_t channel = 0; channel < 3; ++channel) {
    const auto row = ColourMap::yuv_to_rgb(colorimetry)
                         .rows[input.format == PixelFormat::rgb ? channel : 2 - channel];
    matrix.values.insert(matrix.values.end(), row.begin(), row.begin() + 3);
    offsets.values.push_back(static_cast<float>(row[3]));
    means.values.push_back(input.mean[channel]);
    scales.values.push_back(input.scale[channel]);
  }
  std::string pixels = apply({"Conv",
                              {apply({"Concat", {luma, chroma}, {}, {{"axis", {1}}}}),
                               graph.add(matrix), graph.add(offsets)}});
  pixels = apply({"Clip", {pixels, graph.add({{}, {0}}), graph.add({{}, {255}})}});
  pixels = apply({"Mul", {apply({"Sub", {pixels, graph.add(means)}}), graph.add(scales)}});
  if (input.layout == Layout::nhwc) apply({"Transpose", {pixels}, {}, {{"perm", {0, 2, 3, 1}}}});
  front.back().outputs = {float_input.name};
  graph.nodes.insert(graph.nodes.begin(), front.begin(), front.end());
}

}  // namespace npu
