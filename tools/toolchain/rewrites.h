// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/tensor/input_spec.h"
#include "toolchain/calibration.h"

// Changes to a float graph that leave its outputs as they were.
namespace npu {

/// The channel of a convolution's input that the weight at that index multiplies.
size_t input_channel(const Node& conv, const Weights& kernel, size_t index);

void fold_batch_norms(Graph& graph);

/// Where convolutions follow one, scales the channels between them towards one range, since they
/// must share 256 levels. The weights on both sides take up the scales, and `calibration` follows.
void equalise_channels(Graph& graph, Calibration& calibration);
/// What each channel of a tensor was multiplied by, if it was.
std::optional<Weights> equalisation_of(const Graph& graph, const std::string& tensor);

/// Puts colour conversion and normalisation in front, so that the model takes NV12 bytes of that
/// colorimetry. `input` must be settled.
void take_nv12(Graph& graph, const InputSpec& input, Colorimetry colorimetry);

}  // namespace npu
