// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <set>

#include "toolchain/calibration.h"

namespace npu {

/// Which nodes run as int8, and so which tensors are stored as it.
struct Int8Plan {
  std::set<std::string> nodes, tensors;

  /// Every node with weights but those in `kept`, and the simple ones between them.
  Int8Plan(const Graph& graph, const std::set<std::string>& kept);
};

/// A convolution or a matrix product whose weights are constant.
bool has_weights(const Graph& graph, const Node& node);

/// The graph with QuantizeLinear and DequantizeLinear round the plan's nodes. Activations are
/// uint8, and weights int8 with a scale for each channel. A tensor keeps its name for what comes
/// out of the pair.
///
/// Without VNNI, x86 sums two products in 16 bits, which overflows unless `weight_bits` is 7.
Graph to_qdq(Graph graph, const Int8Plan& plan, const Calibration& calibration,
             const std::map<std::string, Range>& ranges, int weight_bits);

}  // namespace npu
