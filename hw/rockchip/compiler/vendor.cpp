// SPDX-License-Identifier: LGPL-2.1-or-later
// Rockchip's chips, and the configuration of their converter, rknn_convert.
#include "compile/vendor.h"

#include "compile/configuration.h"
#include "compile/prepare.h"
#include "npu/base/file.h"

namespace npu {
namespace {

/// The converter reads pictures as RGB, unless it is told that the model wants BGR.
std::string configure_rknn(const Target& target, const ExportFolder& folder,
                           const PreparedModel& model) {
  constexpr const char* configuration = R"(models:
  name: '{}'
  platform: onnx
  model_file_path: './{}'
  quantize: {}
  dataset: './images.txt'
  configs:
    mean_values: [[{}]]
    std_values: [[{}]]
    quant_img_RGB2BGR: {}
    quantized_dtype: {}
)";
  const InputSpec& input = folder.input();
  // The RV1106 has no float16. The others run activations on the CPU in int16, but not in float16.
  const bool is_float = model.bits == 16 && target.chip != "rv1106";
  folder.write_pictures();
  write_file(folder.path / "rknn_convert.yml",
             fmt::format(configuration, folder.stem(), folder.prepared_name(), !is_float,
                         folder.listed(input.mean, ", "), folder.listed(folder.deviations(), ", "),
                         input.format == PixelFormat::bgr,
                         model.bits == 16 && !is_float ? "w16a16i_dfp" : "w8a8"));
  return fmt::format("python -m rknn.api.rknn_convert -t {} -i rknn_convert.yml -o .", target.chip);
}

/// The words of a value or of nested lists, with spaces between.
std::string flattened_words(const YamlValue& value) {
  if (!value.is_list()) return value.is_text() ? value.text() : "";
  std::vector<std::string> parts;
  for (const YamlValue& item : value.items()) parts.push_back(flattened_words(item));
  return join(parts, " ");
}

/// Adds every value in a YAML tree by its own key, whatever section holds it.
void add_leaves(const YamlValue& section, Configuration& config) {
  for (const YamlValue& entry : section.entries()) {
    if (!entry.is_text() && !entry.is_list() && !entry.entries().empty()) {
      config.set(entry.key(), "a section", entry.line());
      add_leaves(entry, config);
    } else {
      config.set(entry.key(), flattened_words(entry), entry.line());
    }
  }
}

/// Reads the files of rknn_convert, and those of the model zoo's earlier converter.
ImportedModel import_rknn(const ConfigurationFile& file) {
  Configuration config(file.path);
  add_leaves(YamlValue::parse(file.text, file.path), config);
  if (config.has_value("in_1")) config.fail("in_1", "one input, since a picture fills only one");
  const bool is_caffe = config.has_value("prototxt_file_path");
  ImportedModel model{
      .file = base_name(config.require(is_caffe ? "prototxt_file_path" : "model_file_path")),
      .weights = base_name(config.text("caffemodel_file_path")),
      .backend = "rockchip"};
  model.compiled = config.has_value("name")
                       ? config.text("name") + ".rknn"
                       : std::filesystem::path(model.file).replace_extension(".rknn").string();

  InputSpec& input = model.input;
  const bool is_bgr =
      config.has_value("img_type")
          ? config.one_of("img_type", {"rgb", "bgr"}) == "bgr"
          : config.one_of("quant_img_rgb2bgr", {"false", "true"}, "false") == "true";
  input.format = is_bgr ? PixelFormat::bgr : PixelFormat::rgb;
  if (const std::vector<std::string> both = split(config.text("channel_mean_value"), " ");
      !both.empty()) {
    if (both.size() < 2) config.fail("channel_mean_value", "the means, and then one deviation");
    config.set("mean_values", join({both.begin(), both.end() - 1}, " "));
    config.set("std_values", both.back());
  }
  if (config.has_value("mean_values")) input.mean = config.channels("mean_values");
  if (config.has_value("std_values")) input.scale = config.reciprocals("std_values");
  for (const char* key : {"shape", "input_size_list", "input-size-list"}) {
    const std::vector<std::string> sides = split(config.text(key), " ,[]");
    if (sides.empty()) continue;
    if (sides.back() == "3" || sides.back() == "1") input.layout = Layout::nhwc;
    input.size = config.size_in_shape(key, input.layout);
  }
  return model;
}

Target rknpu_target(const std::string& chip) {
  return {.name = chip,
          .backend = "rockchip",
          .extension = ".rknn",
          .export_model = export_with_tail,
          .toolchain = "rockchip",
          .chip = chip,
          .input_layout = Layout::nhwc,
          .write_configuration = configure_rknn,
          .newest_opset = 19,
          .operator_table = "rockchip-operators",
          // The compiler rounds them to a grid of its own.
          .rounds_weights_at = {}};
}

}  // namespace

Vendor rockchip_vendor() {
  return {.targets = {rknpu_target("rk3588"), rknpu_target("rk3576"), rknpu_target("rk3566"),
                      rknpu_target("rv1106")},
          .formats = {{"RKNN's YAML", "_file_path", import_rknn}}};
}

}  // namespace npu
