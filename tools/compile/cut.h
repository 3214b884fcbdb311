// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "compile/simplify.h"
#include "npu/runtime/tail.h"

namespace npu {

struct Cut {
  Tail tail;
  std::vector<Node> host_nodes;  ///< The nodes that the tail stands for.
};

/// Cuts a simplified graph after its last convolutions, so that each head keeps a quantisation step
/// of its own. The graph becomes the body, with outputs named head0, head1 and so on. The tail
/// gives the graph's former outputs the `names`. Heads that are feature maps leave in `layout`.
Cut cut_tail(Graph& graph, const std::vector<std::string>& names, Layout layout);

}  // namespace npu
