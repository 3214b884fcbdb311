// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "cli/report.h"
#include "compile/cut.h"
#include "toolchain/export_folder.h"
#include "toolchain/targets.h"

namespace npu {

/// A model in the form that a target's compiler takes.
struct PreparedModel {
  Graph graph;  ///< With a cut, only the body.
  std::optional<Cut> cut;
};

/// Simplifies the folder's model, cuts off its tail if asked to, and lowers its opset. Throws
/// unless the result gives the same outputs as the model on the first sample.
PreparedModel prepare_model(const Target& target, const ExportFolder& folder, bool with_tail,
                            Report& report);

}  // namespace npu
