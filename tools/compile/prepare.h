// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "cli/report.h"
#include "compile/cut.h"
#include "compile/export_folder.h"
#include "compile/vendor.h"

namespace npu {

/// A model in the form that a target's compiler takes.
struct PreparedModel {
  Graph graph;  ///< With a cut, only the body.
  std::optional<Cut> cut;
  int bits = 8;         ///< Of the values between layers: 8 or 16.
  std::string command;  ///< Compiles it, when run in its folder.
};

/// Simplifies the folder's model, cuts off its tail if asked to, lowers its opset, and conditions
/// its weights for quantising. Throws if the rewriting changes the outputs for the first sample.
/// Writes the result into the folder, with the calibration data and the configuration.
PreparedModel prepare_model(const Target& target, const ExportFolder& folder, bool with_tail,
                            int bits, Report& report);

/// The usual Target::export_model. It writes the compiler's input, the tail, the float model, and a
/// card for both models.
std::string export_with_tail(const Target& target, const ExportFolder& folder, Report& report);

}  // namespace npu
