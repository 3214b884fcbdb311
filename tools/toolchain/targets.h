// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/base/settings.h"
#include "report.h"
#include "toolchain/graph.h"

namespace npu {

/// A file of tools/targets. Throws if there is none of that name.
Setting find_target(const std::string& name);

/// Warns if the target's compiler does not take the model's opset.
void check_opset(const Setting& target, const Graph& graph, Report& report);

}  // namespace npu
