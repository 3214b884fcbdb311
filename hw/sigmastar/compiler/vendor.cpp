// SPDX-License-Identifier: LGPL-2.1-or-later
// input_config.ini, the configuration of the converter for SigmaStar's IPU.
#include "compile/vendor.h"

#include "cli/ini.h"
#include "compile/configuration.h"
#include "compile/export_folder.h"
#include "graph/graph.h"
#include "npu/base/file.h"

namespace npu {
namespace {

constexpr const char* sigmastar_ending = "_fixed.sim_sgsimg.img";

/// The file has its means and deviations in RGB order, whatever the model's order.
std::array<float, 4> swapped_if_bgr(std::array<float, 4> values, PixelFormat format) {
  if (format == PixelFormat::bgr) std::swap(values[0], values[2]);
  return values;
}

std::string export_for_sigmastar(const Target& target, const ExportFolder& folder,
                                 Report& /*report*/) {
  constexpr const char* configuration = R"([INPUT_CONFIG]
inputs = {};
training_input_formats = {};
input_formats = {};
quantizations = TRUE;
mean = {};
std_value = {};

[OUTPUT_CONFIG]
outputs = {};
dequantizations = {};
)";
  const Graph graph(folder.files.file);
  constexpr const char* separators = ",;#\n";
  check_name(graph.inputs[0].name, separators);
  for (const std::string& name : graph.outputs) check_name(name, separators);
  folder.write_card(target.backend, {folder.stem() + target.extension});
  const PixelFormat format = folder.input().format;
  const bool is_grey = format == PixelFormat::gray;
  const char* channel_order = format == PixelFormat::rgb ? "RGB" : "BGR";
  folder.write_pictures();
  write_file(folder.path / "input_config.ini",
             fmt::format(configuration, graph.inputs[0].name, is_grey ? "GRAY" : channel_order,
                         is_grey ? "GRAY" : "YUV_NV12",
                         folder.listed(swapped_if_bgr(folder.input().mean, format), ":"),
                         folder.listed(swapped_if_bgr(folder.deviations(), format), ":"),
                         join(graph.outputs, ","),
                         join(std::vector<std::string>(graph.outputs.size(), "FALSE"), ",")));
  return fmt::format(
      "the SDK's converter on {} and input_config.ini, then its calibrator on calibration/",
      folder.copy(folder.files.file));
}

/// The values without their quotes, each with the number of its line for messages.
Configuration sigmastar_values(const ConfigurationFile& file) {
  const std::map<std::string, std::string> values = parse_ini(file.text, file.path);
  Configuration config(file.path);
  size_t number = 0;
  for (const std::string& line : lines(lower(file.text))) {
    ++number;
    const std::string key(trim(line.substr(0, line.find('='))));
    if (values.contains(key)) config.set(key, join(split(values.at(key), "'\""), ""), number);
  }
  return config;
}

ImportedModel import_sigmastar(const ConfigurationFile& file) {
  const Configuration config = sigmastar_values(file);
  ImportedModel model{.file = file.model.empty() ? "model.onnx" : file.model,
                      .backend = "sigmastar"};
  model.compiled = std::filesystem::path(model.file).stem().string() + sigmastar_ending;

  InputSpec& input = model.input;
  const char* format_key =
      config.has_value("training_input_formats") ? "training_input_formats" : "input_formats";
  input.format = pixel_format_names.parse(config.one_of(format_key, {"rgb", "bgr", "gray"}));
  if (config.has_key("mean")) input.mean = config.channels("mean");
  constexpr std::array mean_keys{"mean_red", "mean_green", "mean_blue"};
  for (size_t i = 0; i < mean_keys.size(); ++i) {
    if (config.has_key(mean_keys[i])) input.mean[i] = config.channels(mean_keys[i])[0];
  }
  if (config.has_key("std_value")) input.scale = config.reciprocals("std_value");
  input.mean = swapped_if_bgr(input.mean, input.format);
  input.scale = swapped_if_bgr(input.scale, input.format);
  return model;
}

}  // namespace

Vendor sigmastar_vendor() {
  const Target ipu{.name = "sigmastar",
                   .backend = "sigmastar",
                   .extension = sigmastar_ending,
                   .export_model = export_for_sigmastar};
  return {.targets = {ipu},
          .formats = {{"SigmaStar's input_config.ini", "[input_config]", import_sigmastar}}};
}

}  // namespace npu
