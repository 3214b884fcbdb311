// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "cli/report.h"
#include "npu/base/yaml.h"
#include "toolchain/graph.h"

namespace npu {

/// Parses a built-in file from tools/toolchain/targets. Throws if there is none of that name.
YamlValue find_target(const std::string& name);

/// Warns if the target's compiler does not take the model's opset.
void check_opset(const YamlValue& target, const Graph& graph, Report& report);

}  // namespace npu
