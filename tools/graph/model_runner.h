// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "graph/graph.h"
#include "npu/runtime/backends.h"

namespace npu {

/// Runs a model for inspection, one input at a time.
class ModelRunner {
 public:
  /// `shapes` gives the sizes of the inputs' dynamic dimensions.
  ModelRunner(const std::string& backend, const LoadOptions& options,
              const std::vector<Shape>& shapes);
  /// Runs `graph`. If `outputs` is not empty, those tensors replace the graph's outputs.
  ModelRunner(const std::string& backend, Graph graph, const std::vector<Shape>& shapes,
              const std::vector<std::string>& outputs = {});

  /// A fixed batch is filled with copies of the input. Without inputs, the model runs on zeros.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs = {});

 private:
  void open(const std::string& backend, const LoadOptions& options, std::vector<Shape> shapes);

  std::unique_ptr<Network> network_;
  std::unique_ptr<Request> request_;
};

/// The outputs of every node that computes from the input, in order.
std::vector<std::string> layers_of(const Graph& graph);
/// Describes the inputs and the tensors of layers_of(), by running the graph on zeros.
LayerInfos measure_layers(const Graph& graph, const std::vector<Shape>& shapes);
/// The inputs' shapes with the dynamic dimensions filled in: a batch of one, and `size`, or
/// 640x640 if that is empty.
std::vector<Shape> closed_shapes(std::span<const TensorInfo> inputs, Size size = {});

}  // namespace npu
