// SPDX-License-Identifier: LGPL-2.1-or-later
// The configuration of nnie_mapper, the compiler for HiSilicon's NNIE.
#include "compile/vendor.h"

#include <algorithm>

#include "compile/configuration.h"
#include "compile/export_folder.h"
#include "npu/base/file.h"

namespace npu {
namespace {

std::string export_for_nnie(const Target& target, const ExportFolder& folder, Report& /*report*/) {
  constexpr const char* configuration = R"([prototxt_file] ./{}
[caffemodel_file] ./{}
[instruction_name] ./{}
[batch_num] 1
[net_type] 0
[sparse_rate] 0
[compile_mode] 0
[is_simulation] 0
[log_level] 2
[RGB_order] {}
[data_scale] {}
[internal_stride] 16
[image_list] ./images.txt
[image_type] 1
[mean_file] ./mean.txt
[norm_type] 5
)";
  const InputSpec& input = folder.input();
  if (std::ranges::count(input.scale, input.scale[0]) < input.channels())
    throw Error("NNIE has one data_scale for all channels, and the card has several");
  folder.write_card(target.backend, {folder.stem() + target.extension});
  folder.write_pictures();
  write_file(folder.path / "mean.txt", folder.listed(input.mean, "\n") + '\n');
  write_file(
      folder.path / "nnie.cfg",
      fmt::format(configuration, folder.copy(folder.files.file), folder.copy(folder.files.weights),
                  folder.stem(), input.format == PixelFormat::rgb ? "RGB" : "BGR", input.scale[0]));
  return "nnie_mapper nnie.cfg";
}

/// The file has lines of `[key] value # comment`.
Configuration nnie_values(const ConfigurationFile& file) {
  Configuration config(file.path);
  size_t number = 0;
  for (const std::string& line : lines(file.text)) {
    ++number;
    const size_t key_end = line.find(']');
    if (!line.starts_with('[') || key_end == std::string::npos) continue;
    const std::string rest = line.substr(key_end + 1);
    config.set(line.substr(1, key_end - 1), rest.substr(0, rest.find(" #")), number);
  }
  return config;
}

ImportedModel import_nnie(const ConfigurationFile& file) {
  Configuration config = nnie_values(file);
  ImportedModel model{
      .file = base_name(config.require("prototxt_file")),
      .weights = base_name(config.require("caffemodel_file")),
      .backend = "hisilicon",
      .compiled = base_name(config.text("instruction_name", "inst")) + ".wk",
      .comment = "# For OpenCV to run the Caffe files, add input.width and input.height.\n"};

  InputSpec& input = model.input;
  input.format = pixel_format_names.parse(config.one_of("rgb_order", {"bgr", "rgb"}, "bgr"));
  // 0 subtracts nothing, 1 a mean image, and 2 a mean for each channel. 3 to 5 also scale.
  const int norm = std::stoi(config.one_of("norm_type", {"0", "1", "2", "3", "4", "5"}, "0"));
  if (norm % 3 == 1)
    config.fail("norm_type",
                "a mean for each channel or none, since a card cannot hold a mean image");
  if (norm >= 3) input.scale = config.channels("data_scale");
  if (norm % 3 == 2) {
    const std::filesystem::path folder = std::filesystem::path(file.path).parent_path();
    const std::filesystem::path named = folder / config.require("mean_file");
    config.set("mean_file", read_text(is_file(named) ? named : folder / base_name(named)));
    input.mean = config.channels("mean_file");
  }
  return model;
}

}  // namespace

Vendor hisilicon_vendor() {
  const Target nnie{.name = "hisilicon",
                    .backend = "hisilicon",
                    .extension = ".wk",
                    .export_model = export_for_nnie,
                    .exports_onnx = false,
                    .exports_caffe = true};
  return {.targets = {nnie}, .formats = {{"NNIE's .cfg", "[prototxt_file]", import_nnie}}};
}

}  // namespace npu
