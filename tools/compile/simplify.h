// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "graph/graph.h"
#include "npu/tensor/input_spec.h"

// Rewrites that bring a graph into the plain form that every vendor's compiler takes.
namespace npu {

/// Gives the graph one float32 NCHW input of that shape, folds everything that does not depend on
/// the picture into constants, undoes quantisation and float16, and replaces awkward operators.
/// `shape` is in the model's own `layout`. The outputs keep their order, but not their names.
void simplify(Graph& graph, Shape shape, Layout layout);

/// Rewrites a simplified graph for opset 11, or for 18 or later. Throws, naming the node, if it has
/// no such form.
void lower_opset(Graph& graph, int opset);

}  // namespace npu
