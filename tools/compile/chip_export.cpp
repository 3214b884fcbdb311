// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/chip_export.h"

#include <regex>

#include "npu/base/file.h"
#include "npu/decode/registry.h"
#include "npu/tensor/npy.h"

namespace npu {
namespace {

std::string prepared_name(const ExportFolder& folder) { return folder.stem() + "-npu.onnx"; }

std::string input_shape(const InputSpec& input, const char* separator) {
  return fmt::format("1{0}{1}{0}{2}{0}{3}", separator, input.channels(), input.size.height,
                     input.size.width);
}

/// `model` is the lines of the configuration that name the float model.
std::string write_for_horizon(const Target& target, const ExportFolder& folder,
                              const std::string& model, int bits) {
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
  {width}
compiler_parameters:
  compile_mode: 'latency'
  optimize_level: 'O1'  # O3 can take a quarter of an hour or more.
)";
  for (size_t sample = 0; sample < folder.samples.size(); ++sample) {
    const std::vector<float> values = folder.levels(sample);
    write_file(folder.path / folder.sample_name(sample, "bin"),
               {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }
  const InputSpec& input = folder.input();
  const PixelFormat on_chip = input_on_chip(target, input).format;
  std::string width =
      bits == 16 ? "optimization: 'set_all_nodes_int16'" : "max_percentile: 0.99999";
  // This gives the output of a ReLU all 256 levels, and not only the positive half.
  if (!target.has_16_bits()) width += "\n  optimization: 'asymmetric'";
  using fmt::arg;
  write_file(folder.path / "hb_mapper.yaml",
             fmt::format(
                 configuration, arg("model", model), arg("chip", target.chip), arg("width", width),
                 arg("stem", folder.stem()), arg("on_chip", pixel_format_names.of(on_chip)),
                 arg("layout", on_chip == PixelFormat::nv12 ? "" : "  input_layout_rt: 'NHWC'\n"),
                 arg("format", pixel_format_names.of(input.format)),
                 arg("shape", input_shape(input, "x")), arg("mean", folder.listed(input.mean, " ")),
                 arg("scale", folder.listed(input.scale, " "))));
  return fmt::format("hb_mapper makertbin --config hb_mapper.yaml --model-type {}",
                     model.starts_with("onnx") ? "onnx" : "caffe");
}

/// Rockchip's compiler reads pictures as RGB, unless it is told that the model wants BGR.
std::string write_for_rockchip(const Target& target, const ExportFolder& folder, int bits) {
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
  const bool is_float = bits == 16 && std::string_view(target.chip) != "rv1106";
  std::array<float, 4> deviations{};
  std::ranges::transform(input.scale, deviations.begin(), [](float scale) { return 1 / scale; });
  write_file(folder.path / "images.txt", folder.write_pictures());
  write_file(folder.path / "rknn_convert.yml",
             fmt::format(configuration, folder.stem(), prepared_name(folder), !is_float,
                         folder.listed(input.mean, ", "), folder.listed(deviations, ", "),
                         input.format == PixelFormat::bgr,
                         bits == 16 && !is_float ? "w16a16i_dfp" : "w8a8"));
  return fmt::format("python -m rknn.api.rknn_convert -t {} -i rknn_convert.yml -o .", target.chip);
}

/// The package puts its own glibc on the search path, which fails beside any other.
constexpr const char* sophgo_preamble = R"(set -e
system=$(ldd /bin/sh | sed -n 's|.*=> \(.*\)/libc\.so\.6 .*|\1|p')
export LD_PRELOAD="$system/libc.so.6 $system/libm.so.6 $system/libpthread.so.0"
)";

std::string write_for_sophgo(const Target& target, const ExportFolder& folder, int bits) {
  constexpr const char* script = R"(model_transform.py --model_name model --model_def './{}' \
  --input_shapes '[[{}]]' --pixel_format {} --mean={} --scale={} --mlir model.mlir
run_calibration.py model.mlir --data_list images.txt --input_num {} --tune_num 0 \
  --cali_method {} -o calibration.txt
model_deploy.py --mlir model.mlir --processor {} --quantize {} \
  --calibration_table calibration.txt --fuse_preprocess --customization_format {} --model './{}.cvimodel'
)";
  const InputSpec& input = folder.input();
  const PixelFormat on_chip = input_on_chip(target, input).format;
  // A detector's objects are its rare large values, which must not be clipped.
  const bool is_detector = stage_output(folder.card.decoder).labels != nullptr;
  write_file(folder.path / "images.txt", folder.write_pictures());
  write_file(
      folder.path / "convert.sh",
      sophgo_preamble + fmt::format(script, prepared_name(folder), input_shape(input, ","),
                                    pixel_format_names.of(input.format),
                                    folder.listed(input.mean, ","), folder.listed(input.scale, ","),
                                    folder.samples.size(), is_detector ? "max" : "mse", target.chip,
                                    bits == 16 ? "BF16" : "INT8 --quant_output",
                                    on_chip == PixelFormat::nv12   ? "YUV_NV12"
                                    : on_chip == PixelFormat::gray ? "GRAYSCALE"
                                    : on_chip == PixelFormat::rgb  ? "RGB_PLANAR"
                                                                   : "BGR_PLANAR",
                                    folder.stem()));
  return "sh convert.sh";
}

void write_for_qualcomm(const ExportFolder& folder, int bits) {
  const InputSpec& input = folder.input();
  const Tensor tensor = Tensor::allocate(TensorInfo::dense(
      "", DataType::uint8, {1, input.channels(), input.size.height, input.size.width}));
  for (size_t sample = 0; sample < folder.samples.size(); ++sample) {
    std::ranges::copy(folder.levels(sample), tensor.data);
    write_npy(folder.path / folder.sample_name(sample, "npy"), tensor);
  }
  write_file(folder.path / "settings.json",
             fmt::format(R"({{"bits": {}, "mean": [{}], "scale": [{}]}})", bits,
                         folder.listed(input.mean, ", "), folder.listed(input.scale, ", ")));
}

std::string export_caffe_for_horizon(const Target& target, const ExportFolder& folder) {
  if (std::regex_search(read_text(folder.files.file),
                        std::regex(R"(\n[ \t]*type\s*:\s*["']Crop["'])")))
    throw Error(
        "{} has Crop layers, which Horizon's compiler refuses. Use an ONNX export of the model.",
        folder.files.file);
  return write_for_horizon(
      target, folder,
      fmt::format("prototxt: './{}'\n  caffe_model: './{}'", folder.copy(folder.files.file),
                  folder.copy(folder.files.weights)),
      8);
}

}  // namespace

InputSpec input_on_chip(const Target& target, InputSpec input) {
  input.layout = target.uses("sophgo") || target.uses("qualcomm") ? Layout::nchw : Layout::nhwc;
  if (target.uses("qualcomm")) return input;
  input.clear_normalisation();
  if (!target.uses("rockchip") && input.format != PixelFormat::gray && input.size.width % 2 == 0 &&
      input.size.height % 2 == 0) {
    input.format = PixelFormat::nv12;
    input.colorimetry = {YuvMatrix::bt601,
                         target.uses("sophgo") ? YuvRange::limited : YuvRange::full};
    input.layout.reset();
  }
  return input;
}

std::string write_compiler_input(const Target& target, const ExportFolder& folder,
                                 const PreparedModel& model) {
  write_file(folder.path / prepared_name(folder), model.graph.bytes());
  if (target.uses("horizon")) {
    // A tail reads the BPU's integers itself.
    return write_for_horizon(target, folder,
                             fmt::format("onnx_model: './{}'{}", prepared_name(folder),
                                         model.cut ? "\n  remove_node_type: 'Dequantize'" : ""),
                             model.bits);
  }
  if (target.uses("rockchip")) return write_for_rockchip(target, folder, model.bits);
  if (target.uses("sophgo")) return write_for_sophgo(target, folder, model.bits);
  write_for_qualcomm(folder, model.bits);
  return "";
}

std::string sophgo_check_script(const Target& target) {
  return fmt::format(
      "{}model_transform.py --model_name model --model_def model.onnx --mlir model.mlir\n"
      "model_deploy.py --mlir model.mlir --processor {} --quantize BF16 --model model.cvimodel\n",
      sophgo_preamble, target.chip);
}

std::string export_for_chip(const Target& target, const ExportFolder& folder, Report& report) {
  const std::string compiled = folder.stem() + target.extension;
  // Horizon's runtime computes the last layers on the CPU itself, so its export needs no tail.
  if (target.uses("horizon")) {
    folder.write_card(target.backend, {compiled, "model_output/" + compiled});
    if (!is_onnx(folder.files.file)) return export_caffe_for_horizon(target, folder);
  }
  const PreparedModel model = prepare_model(target, folder, !target.uses("horizon"), 8, report);
  if (model.cut) {
    const std::string tail = folder.stem() + ".tail.json";
    write_file(folder.path / tail, model.cut->tail.text());
    folder.write_card(target.backend, {compiled}, "", "    tail: " + to_text(tail) + '\n');
  }
  folder.copy(folder.files.file);
  return write_compiler_input(target, folder, model);
}

}  // namespace npu
