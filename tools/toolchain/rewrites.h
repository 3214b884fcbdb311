// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/tensor/input_spec.h"
#include "toolchain/calibration.h"

// Changes to a float graph that leave its outputs as they were.
namespace npu {

/// The channel of a convolution's input that the weight at that index multiplies.
size_t input_channel(const Node& conv, const Weights& kernel, size_t index);

void fold_batch_norms(Graph& graph);

/// Scales the channels between two convolutions towards a common range, since they must share 256
/// levels. The weights on both sides absorb the scales, and `calibration` is updated to match.
void equalise_channels(Graph& graph, Calibration& calibration);
/// The gain of each channel of a tensor, or nullopt if the tensor was not equalised.
std::optional<Weights> equalisation_of(const Graph& graph, const std::string& tensor);

/// Puts colour conversion and normalisation in front of the graph, so that the model takes NV12
/// bytes of that colorimetry. `input` must have been through resolve_input().
void take_nv12(Graph& graph, const InputSpec& input, Colorimetry colorimetry);

}  // namespace npu
