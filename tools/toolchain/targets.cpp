// SPDX-License-Identifier: LGPL-2.1-or-later
#include "toolchain/targets.h"

#include "npu/base/file.h"

namespace npu {

std::span<const BuiltInFile> built_in_targets();

YamlValue find_target(const std::string& name) {
  std::vector<std::string> names;
  for (const BuiltInFile& file : built_in_targets()) {
    if (names.emplace_back(file.name) == lower(name))
      return YamlValue::parse(std::string(file.text), name);
  }
  throw Error("there is no public list of operators here for --target '{}'. There are those of {}.",
              name, join(names));
}

void check_opset(const YamlValue& target, const Graph& graph, Report& report) {
  const std::vector<YamlValue> opsets = target.require("opsets").items();
  const int least = opsets.at(0).integer(1, 99), most = opsets.at(1).integer(1, 99);
  if (graph.opset >= least && graph.opset <= most) return;
  report.warning(fmt::format(
      "the model is of opset {}, and the target's compiler takes {} to {}. Export it again from "
      "its training weights, with one of those.",
      graph.opset, least, most));
}

}  // namespace npu
