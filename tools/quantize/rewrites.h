// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/tensor/input_spec.h"
#include "quantize/calibration.h"

// Changes to a float graph that leave its outputs as they were, unless they say otherwise.
namespace npu {

/// Returns nullopt unless the node is a convolution whose weights and bias are float32 constants.
std::optional<Weights> kernel_of(const Graph& graph, const Node& node);
/// The channel of a convolution's input that the weight at that index multiplies.
size_t input_channel(const Node& conv, const Weights& kernel, size_t index);

void fold_batch_norms(Graph& graph);

/// A SiLU is x times the sigmoid of x. Where x has a wide range, or channels of very different
/// ranges, this gives the sigmoid a copy of the convolution with a narrow range. The first
/// convolution can then be equalised. Returns whether it changed anything. The opset must be 11 or
/// later.
bool separate_silu_gates(Graph& graph, const Calibration& calibration);

/// Scales the channels between two convolutions towards a common range, since they must share 256
/// levels. The weights on both sides absorb the scales, and `calibration` is updated to match.
/// `through_relu6` also enlarges the small channels before a ReLU6, which changes the outputs for a
/// picture that takes such a channel far past its calibrated range.
void equalise_channels(Graph& graph, Calibration& calibration, bool through_relu6 = false);
/// Rounds each convolution's weights to int8, with a step for each output channel, and takes the
/// mean error that this causes out of its bias. The outputs change by the rest of the error.
void round_weights(Graph& graph, const Calibration& calibration);
/// The gain of each channel of a tensor. Empty if the tensor was not equalised.
std::vector<float> equalisation_of(const Graph& graph, const std::string& tensor);

/// Puts colour conversion and normalisation in front of the graph, so that the model takes NV12
/// bytes of that colorimetry. `input` must have been through resolve_input().
void take_nv12(Graph& graph, const InputSpec& input, Colorimetry colorimetry);

}  // namespace npu
