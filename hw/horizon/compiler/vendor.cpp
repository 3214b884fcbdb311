// SPDX-License-Identifier: LGPL-2.1-or-later
// Horizon's chips, and the configuration of their compiler, hb_mapper.
#include "compile/vendor.h"

#include <regex>

#include "compile/configuration.h"
#include "compile/prepare.h"
#include "npu/base/file.h"
#include "quantize/rewrites.h"

namespace npu {
namespace {

constexpr const char* x3_march = "bernoulli2";

/// The X5 gives a strided depthwise convolution only 8 bits of input. So in 16 bits, each becomes a
/// full convolution.
void fill_strided_depthwise_kernels(PreparedModel& model) {
  if (model.bits != 16) return;
  for (Node& conv : model.graph.nodes) {
    const int64_t groups = conv.integer("group", 1);
    const std::optional<Weights> kernel = kernel_of(model.graph, conv);
    if (!kernel || groups == 1 || conv.integer("strides", 1) == 1 || kernel->shape[1] != 1)
      continue;
    Weights full{kernel->shape, std::vector<float>(kernel->values.size() * groups)};
    full.shape[1] = groups;
    const size_t per_channel = kernel->values.size() / kernel->shape[0];
    for (size_t i = 0; i < kernel->values.size(); ++i)
      full.values[(i / per_channel * groups + input_channel(conv, *kernel, i)) * per_channel +
                  i % per_channel] = kernel->values[i];
    conv.inputs[1] = model.graph.add(full);
    conv.integers["group"] = {1};
  }
}

/// Writes the calibration samples and hb_mapper.yaml. `model_keys` are further lines of its
/// model_parameters, such as the float model's files. Returns the command, up to the value of
/// --model-type.
std::string write_hb_mapper_files(const Target& target, const ExportFolder& folder,
                                  const std::vector<std::string>& model_keys, int bits) {
  constexpr const char* configuration = R"(model_parameters:
  {model}
  march: '{chip}'
  output_model_file_prefix: '{stem}'
input_parameters:
  input_type_rt: '{on_chip}'
{layout}  input_type_train: '{format}'
  input_layout_train: 'NCHW'
  input_shape: '{shape}'
  norm_type: 'data_mean_and_scale'
  mean_value: '{mean}'
  scale_value: '{scale}'
calibration_parameters:
  cal_data_dir: './calibration'
  cal_data_type: 'float32'
  calibration_type: 'max'
  per_channel: True
  {calibration}
compiler_parameters:
  compile_mode: 'latency'
  optimize_level: 'O1'  # O3 can take a quarter of an hour or more.
)";
  for (size_t sample = 0; sample < folder.samples.size(); ++sample) {
    const std::vector<float> values = folder.levels(sample);
    write_file(folder.path / folder.sample_name(sample, "bin"),
               {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }
  std::vector<std::string> calibration_keys{bits == 16 ? "optimization: 'set_all_nodes_int16'"
                                                       : "max_percentile: 0.99999"};
  // This gives the output of a ReLU all 256 levels, and not only the positive half.
  if (target.chip == x3_march) calibration_keys.emplace_back("optimization: 'asymmetric'");
  const InputSpec& input = folder.input();
  const PixelFormat on_chip = target.input_on_chip(input).format;
  using fmt::arg;
  write_file(folder.path / "hb_mapper.yaml",
             fmt::format(
                 configuration, arg("model", join(model_keys, "\n  ")), arg("chip", target.chip),
                 arg("stem", folder.stem()), arg("on_chip", pixel_format_names.of(on_chip)),
                 arg("layout", on_chip == PixelFormat::nv12 ? "" : "  input_layout_rt: 'NHWC'\n"),
                 arg("format", pixel_format_names.of(input.format)),
                 arg("shape", folder.input_shape("x")), arg("mean", folder.listed(input.mean, " ")),
                 arg("scale", folder.listed(input.scale, " ")),
                 arg("calibration", join(calibration_keys, "\n  "))));
  return "hb_mapper makertbin --config hb_mapper.yaml --model-type ";
}

std::string configure_hb_mapper(const Target& target, const ExportFolder& folder,
                                const PreparedModel& model) {
  std::vector<std::string> keys{fmt::format("onnx_model: './{}'", folder.prepared_name())};
  // A tail reads the BPU's integers itself.
  if (model.cut) keys.emplace_back("remove_node_type: 'Dequantize'");
  return write_hb_mapper_files(target, folder, keys, model.bits) + "onnx";
}

std::string export_caffe_for_hb_mapper(const Target& target, const ExportFolder& folder) {
  if (std::regex_search(read_text(folder.files.file),
                        std::regex(R"(\n[ \t]*type\s*:\s*["']Crop["'])")))
    throw Error(
        "{} has Crop layers, which Horizon's compiler refuses. Use an ONNX export of the model.",
        folder.files.file);
  const std::vector<std::string> keys{
      fmt::format("prototxt: './{}'", folder.copy(folder.files.file)),
      fmt::format("caffe_model: './{}'", folder.copy(folder.files.weights))};
  return write_hb_mapper_files(target, folder, keys, 8) + "caffe";
}

/// Horizon's runtime computes the last layers on the CPU itself, so the export needs no tail.
std::string export_for_hb_mapper(const Target& target, const ExportFolder& folder, Report& report) {
  const std::string compiled = folder.stem() + target.extension;
  folder.write_card(target.backend, {compiled, "model_output/" + compiled});
  if (!is_onnx(folder.files.file)) return export_caffe_for_hb_mapper(target, folder);
  folder.copy(folder.files.file);
  return prepare_model(target, folder, false, 8, report).command;
}

ImportedModel import_hb_mapper(const ConfigurationFile& file) {
  Configuration config(file.path);
  const YamlValue top = YamlValue::parse(file.text, file.path);
  for (const char* section : {"model-parameters", "input-parameters"}) {
    for (const YamlValue& entry : top.require(section).entries()) {
      if (entry.is_text() || entry.is_list())
        config.set(entry.key(), join(entry.texts(), " "), entry.line());
    }
  }
  if (split(config.require("input_type_train"), ";").size() > 1)
    config.fail("input_type_train", "one input, since a picture fills only one");
  const bool is_caffe = !config.has_value("onnx_model") && config.has_value("caffe_model");
  ImportedModel model{.file = base_name(config.require(is_caffe ? "prototxt" : "onnx_model")),
                      .weights = is_caffe ? base_name(config.text("caffe_model")) : "",
                      .backend = "horizon",
                      .compiled = config.text("output_model_file_prefix", "model") + ".bin"};

  InputSpec& input = model.input;
  const std::string type =
      config.one_of("input_type_train", {"rgb", "bgr", "yuv444", "gray", "featuremap", "yuv444_128",
                                         "yuv_bt601_full", "yuv_bt601_video"});
  if (type == "featuremap") {
    input.format = PixelFormat::rgb;
    model.comment =
        "# Its input is a featuremap, which the application prepares: set format, mean and scale "
        "as in training.\n";
  } else {
    input.format = type.starts_with("yuv") ? PixelFormat::yuv444 : pixel_format_names.parse(type);
  }
  if (type == "yuv_bt601_video") input.colorimetry.range = YuvRange::limited;
  if (config.one_of("input_layout_train", {"nchw", "nhwc"}, "nchw") == "nhwc")
    input.layout = Layout::nhwc;
  if (!config.has_value("norm_type") &&
      (config.has_value("mean_value") || config.has_value("scale_value")))
    model.comment +=
        "# hb_mapper ignores mean_value and scale_value without a norm_type, and so does this "
        "card.\n";
  const std::string norm = config.one_of(
      "norm_type", {"no_preprocess", "data_mean", "data_scale", "data_mean_and_scale"},
      "no_preprocess");
  if (norm.starts_with("data_mean")) input.mean = config.channels("mean_value");
  if (norm.ends_with("scale")) input.scale = config.channels("scale_value");
  if (type == "yuv444_128") {
    // Such a model takes its levels less 128.
    for (float& mean : std::span(input.mean).first(3)) mean += 128;
  }
  input.size = config.size_in_shape("input_shape", input.layout);
  model.compiled_has_limited_range =
      config.one_of("input_space_and_range", {"regular", "bt601_video"}, "regular") != "regular";
  return model;
}

Target bpu_target(const std::string& name, const std::string& march) {
  return {.name = name,
          .backend = "horizon",
          .extension = ".bin",
          .export_model = export_for_hb_mapper,
          .exports_caffe = true,
          .toolchain = "horizon",
          .chip = march,
          .input_layout = Layout::nhwc,
          .nv12_range = YuvRange::full,
          .write_configuration = configure_hb_mapper,
          .newest_opset = 11,
          .operator_table = name + "-operators",
          // The BPU writes its channels last, and libdnn would rearrange them on the CPU.
          .head_layout = Layout::nhwc,
          .rewrite = fill_strided_depthwise_kernels};
}

}  // namespace

Vendor horizon_vendor() {
  Target x3 = bpu_target("horizon-x3", x3_march);
  x3.has_16_bits = false;
  x3.separates_silu_gates = true;
  return {.targets = {x3, bpu_target("horizon-x5", "bayes-e")},
          .formats = {{"hb_mapper's YAML", "model_parameters", import_hb_mapper}}};
}

}  // namespace npu
