// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>

#include "npu/runtime/backends.h"
#include "toolchain/graph.h"

namespace npu {

/// A model that is loaded to be looked at, one input at a time.
class ModelRunner {
 public:
  /// `shapes` closes the inputs' open dimensions.
  ModelRunner(const std::string& backend, const LoadOptions& options,
              const std::vector<Shape>& shapes);
  /// With those tensors as its outputs, or else with its own.
  ModelRunner(const std::string& backend, Graph graph, const std::vector<Shape>& shapes,
              const std::vector<std::string>& outputs = {});

  /// A batch that is fixed is filled with the one input. With none it runs on zeros.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs = {});

 private:
  void open(const std::string& backend, const LoadOptions& options, std::vector<Shape> shapes);

  std::unique_ptr<Network> network_;
  std::unique_ptr<Request> request_;
};

/// The outputs of every node that computes from the input, in order.
std::vector<std::string> layers_of(const Graph& graph);
/// Those and the inputs, as a run on zeros makes them.
std::map<std::string, TensorInfo> measure_layers(const Graph& graph,
                                                 const std::vector<Shape>& shapes);
/// A batch of one, and the card's size, or else a usual one, where the graph leaves them open.
std::vector<Shape> closed_shapes(const Graph& graph, Size size = {});

}  // namespace npu
