// SPDX-License-Identifier: LGPL-2.1-or-later
// Sophgo's chips, and the shell scripts that run their compiler, TPU-MLIR.
#include "compile/vendor.h"

#include <regex>

#include "compile/configuration.h"
#include "compile/prepare.h"
#include "npu/base/file.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

/// The package puts its own glibc on the search path, which fails beside any other.
constexpr const char* tpu_mlir_preamble = R"(set -e
system=$(ldd /bin/sh | sed -n 's|.*=> \(.*\)/libc\.so\.6 .*|\1|p')
export LD_PRELOAD="$system/libc.so.6 $system/libm.so.6 $system/libpthread.so.0"
)";

const char* tpu_format_name(PixelFormat format) {
  switch (format) {
    case PixelFormat::nv12: return "YUV_NV12";
    case PixelFormat::gray: return "GRAYSCALE";
    case PixelFormat::rgb: return "RGB_PLANAR";
    default: return "BGR_PLANAR";
  }
}

std::string configure_tpu_mlir(const Target& target, const ExportFolder& folder,
                               const PreparedModel& model) {
  constexpr const char* script = R"({}model_transform.py --model_name model --model_def './{}' \
  --input_shapes '[[{}]]' --pixel_format {} --mean={} --scale={} --mlir model.mlir
run_calibration.py model.mlir --data_list images.txt --input_num {} --tune_num 0 \
  --cali_method {} -o calibration.txt
model_deploy.py --mlir model.mlir --processor {} --quantize {} \
  --calibration_table calibration.txt --fuse_preprocess --customization_format {} --model './{}.cvimodel'
)";
  const InputSpec& input = folder.input();
  // A detector's objects are its rare large values, which must not be clipped.
  const bool is_detector = stage_output(folder.card.decoder).labels != nullptr;
  folder.write_pictures();
  write_file(folder.path / "convert.sh",
             fmt::format(script, tpu_mlir_preamble, folder.prepared_name(), folder.input_shape(","),
                         pixel_format_names.of(input.format), folder.listed(input.mean, ","),
                         folder.listed(input.scale, ","), folder.samples.size(),
                         is_detector ? "max" : "mse", target.chip,
                         model.bits == 16 ? "BF16" : "INT8 --quant_output",
                         tpu_format_name(target.input_on_chip(input).format), folder.stem()));
  return "sh convert.sh";
}

/// Takes model.onnx through the compiler with no calibration.
std::string tpu_mlir_check_script(const std::string& chip) {
  return fmt::format(
      "{}model_transform.py --model_name model --model_def model.onnx --mlir model.mlir\n"
      "model_deploy.py --mlir model.mlir --processor {} --quantize BF16 --model model.cvimodel\n",
      tpu_mlir_preamble, chip);
}

/// Every --option in a shell script. One that has no value gets "yes".
Configuration options_in_script(const ConfigurationFile& file) {
  static const std::regex option(R"(--(\w+)(?:[= \t]+(?!--)("[^"]*"|'[^']*'|[^\s\\]+))?)");
  constexpr size_t longest_line = 4096;  // std::regex recurses for each character.
  Configuration config(file.path);
  size_t number = 0;
  for (const std::string& line : lines(file.text)) {
    ++number;
    const std::string code = line.substr(0, std::min(line.find('#'), longest_line));
    for (std::sregex_iterator found(code.begin(), code.end(), option), end; found != end; ++found) {
      const std::ssub_match& value = (*found)[2];
      config.set((*found)[1], value.matched ? join(split(value.str(), "'\""), "") : "yes", number);
    }
  }
  return config;
}

ImportedModel import_tpu_mlir(const ConfigurationFile& file) {
  const Configuration config = options_in_script(file);
  if (config.require("model_def").find('$') != std::string::npos)
    config.fail("model_def", "a file's name, since the script is not run");
  const std::string result = config.text("model");
  const bool names_result = result.ends_with(".cvimodel") && result.find('$') == std::string::npos;
  ImportedModel model{.file = base_name(config.text("model_def")),
                      .weights = base_name(config.text("model_data")),
                      .backend = "sophgo",
                      .compiled = names_result ? base_name(result) : "model.cvimodel",
                      .compiled_has_normalisation = config.has_value("fuse_preprocess")};

  InputSpec& input = model.input;
  input.format =
      pixel_format_names.parse(config.one_of("pixel_format", {"bgr", "rgb", "gray"}, "bgr"));
  if (config.text("channel_format") == "nhwc") input.layout = Layout::nhwc;
  if (config.has_value("mean")) input.mean = config.channels("mean");
  if (config.has_value("scale")) input.scale = config.channels("scale");
  if (config.has_value("keep_aspect_ratio")) {
    input.fit = config.text("keep_ratio_mode") == "short_side_scale" ? Fit::center_crop
                : config.text("pad_type") == "normal"                ? Fit::letterbox_corner
                                                                     : Fit::letterbox;
  }
  if (config.has_value("pad_value"))
    input.pad.fill(static_cast<uint8_t>(config.channels("pad_value")[0]));
  input.size = config.size_in_shape("input_shapes", input.layout);
  return model;
}

}  // namespace

Vendor sophgo_vendor() {
  const Target cv181x{.name = "cv181x",
                      .backend = "sophgo",
                      .extension = ".cvimodel",
                      .export_model = export_with_tail,
                      .toolchain = "sophgo",
                      .chip = "cv181x",
                      .nv12_range = YuvRange::limited,
                      .write_configuration = configure_tpu_mlir,
                      .check_script = tpu_mlir_check_script("cv181x"),
                      .newest_opset = 18,
                      // Its 16 bits are for the weights too.
                      .rounds_weights_at = {8}};
  return {.targets = {cv181x},
          .formats = {{"a TPU-MLIR shell script", "model_transform", import_tpu_mlir}}};
}

}  // namespace npu
