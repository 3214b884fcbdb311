// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <set>

#include "npu/base/yaml.h"
#include "npu/tensor/input_spec.h"

// All that the tools know of a vendor. Each hw/NAME/compiler defines `Vendor NAME_vendor()`.
namespace npu {

class Report;
struct ConfigurationFile;
struct ExportFolder;
struct ImportedModel;
struct PreparedModel;

/// A value of --target: a chip, or a family of chips that need the same files.
struct Target {
  std::string name;
  std::string backend;    ///< Runs the compiled file.
  std::string extension;  ///< Of the compiled file.

  /// Fills the folder for `gst-npu export`, and returns what to run there. Null if the compiler has
  /// no configuration file.
  std::string (*export_model)(const Target&, const ExportFolder&, Report&) = nullptr;
  bool exports_onnx = true;
  bool exports_caffe = false;

  /// Empty if gst-npu does not run the compiler. The fields below are then unused.
  std::string toolchain;
  std::string chip;  ///< As the toolchain spells it.
  // How the compiled model takes its pixels.
  Layout input_layout = Layout::nchw;
  bool normalises = true;  ///< Whether the compiler builds the mean and the scale in.
  /// If set, it takes BT.601 NV12 of this range, unless the picture is grey or has an odd side.
  std::optional<YuvRange> nv12_range;
  /// Writes the calibration data and the configuration. Returns the command that compiles them.
  std::string (*write_configuration)(const Target&, const ExportFolder&,
                                     const PreparedModel&) = nullptr;
  /// If not empty, `gst-npu check` gives this to the driver as check.sh.
  std::string check_script;

  int newest_opset = 0;
  bool has_16_bits = true;
  std::string operator_table;  ///< The stem of its file, if the vendor publishes a list.

  // How prepare_model() rewrites a graph for the chip.
  Layout head_layout = Layout::nchw;  ///< Of the feature maps that go to the tail.
  bool separates_silu_gates = false;
  /// The values of --bits at which the weights are rounded to int8 before the compiler sees them.
  std::set<int> rounds_weights_at{8, 16};
  /// A last rewrite, which must not change the outputs. May be null.
  void (*rewrite)(PreparedModel&) = nullptr;

  /// The input that the compiled model takes in place of the float model's.
  InputSpec input_on_chip(InputSpec input) const;
};

/// A kind of configuration file that `gst-npu import` reads.
struct ImportFormat {
  std::string name;    ///< For the help and for messages.
  std::string marker;  ///< Lower-case text by which such a file is recognised.
  ImportedModel (*read)(const ConfigurationFile&) = nullptr;
};

struct Vendor {
  std::vector<Target> targets;
  std::vector<ImportFormat> formats;
};

/// The targets and formats of every vendor together.
const Vendor& all_vendors();

/// The targets of `export`, or those of `compile` and `check`.
enum class TargetUse { exporting, compiling };
std::vector<std::string> target_names(TargetUse use);
/// Throws if there is none of that name for that use.
const Target& find_target(std::string_view name, TargetUse use);
std::optional<YamlValue> operator_table(const Target& target);

}  // namespace npu
