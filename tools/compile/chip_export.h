// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "compile/prepare.h"

namespace npu {

/// The pixels that the compiled model takes in place of the float model's `input`.
InputSpec input_on_chip(const Target& target, InputSpec input);

/// Writes the model, the calibration data and the configuration that the target's compiler reads.
/// Returns the command that compiles them, when run in the folder.
std::string write_compiler_input(const Target& target, const ExportFolder& folder,
                                 const PreparedModel& model);

/// A shell script that takes model.onnx through Sophgo's compiler with no calibration.
std::string sophgo_check_script(const Target& target);

/// Fills the folder for `gst-npu export`: the compiler's input, the float model, and a card for
/// both models. Returns the command to run there.
std::string export_for_chip(const Target& target, const ExportFolder& folder, Report& report);

}  // namespace npu
