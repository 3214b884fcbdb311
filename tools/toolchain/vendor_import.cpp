// SPDX-License-Identifier: LGPL-2.1-or-later
#include "toolchain/vendor_import.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "npu/base/file.h"
#include "npu/base/json.h"
#include "npu/base/yaml.h"
#include "toolchain/card_text.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

struct Imported {
  std::string file, weights;  ///< The float model.
  InputSpec input;
  std::string backend, compiled;
  std::string for_the_chip;  ///< The `input` keys for the compiled model's variant.
  std::string remark;
};

/// A configuration's values by lower-case key, each with its line number for error messages.
class Keys {
 public:
  explicit Keys(std::string path) : path_(std::move(path)) {}

  void set(const std::string& key, std::string_view value, size_t line) {
    values_[lower(trim(key))] = {std::string(trim(value)), line};
  }
  std::string text(const std::string& key) const {
    return values_.contains(key) ? values_.at(key).first : "";
  }
  std::string require(const std::string& key) const {
    if (text(key).empty()) throw Error("{}: the key '{}' is missing", path_, key);
    return text(key);
  }
  [[noreturn]] void fail(const std::string& key, const std::string& expected) const {
    const size_t line = values_.at(key).second;
    throw Error("{}{}: {} is '{}'. Expected {}.", path_, line > 0 ? fmt::format(":{}", line) : "",
                key, text(key), expected);
  }
  /// Returns the index of the key's value in `words`.
  size_t choice(const std::string& key, const std::vector<std::string>& words) const {
    const auto found = std::ranges::find(words, lower(require(key)));
    if (found == words.end()) fail(key, "one of " + join(words));
    return found - words.begin();
  }
  /// One number for all three channels, or one for each.
  std::array<float, 4> channels(const std::string& key) const {
    const std::vector<std::string> words = split(require(key), " \t\n:,[]");
    std::array<float, 4> result{};
    for (size_t i = 0; i < 3; ++i) {
      const auto value = words.size() == 1 || words.size() == 3
                             ? parse_number<float>(words[i % words.size()])
                             : std::nullopt;
      if (!value) fail(key, "one number, or three");
      result[i] = *value;
    }
    return result;
  }

 private:
  std::string path_;
  std::map<std::string, std::pair<std::string, size_t>> values_;
};

std::string base_name(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return fs::path(path).filename();
}

Imported from_hb_mapper(const std::string& text, const std::string& path) {
  Keys keys(path);
  const YamlValue top = YamlValue::parse(text, path);
  for (const char* section : {"model-parameters", "input-parameters"}) {
    for (const YamlValue& entry : top.require(section).entries()) {
      if (entry.is_text() || entry.is_list())
        keys.set(entry.key(), join(entry.texts(), " "), entry.line());
    }
  }
  if (split(keys.require("input_type_train"), ";").size() > 1)
    keys.fail("input_type_train", "one input, since a picture fills only one");
  Imported result{.backend = "horizon"};
  const bool caffe = keys.text("onnx_model").empty() && !keys.text("caffe_model").empty();
  result.file = base_name(keys.require(caffe ? "prototxt" : "onnx_model"));
  if (caffe) result.weights = base_name(keys.text("caffe_model"));
  result.compiled =
      (keys.text("output_model_file_prefix").empty() ? "model"
                                                     : keys.text("output_model_file_prefix")) +
      ".bin";

  InputSpec& input = result.input;
  constexpr std::array formats{PixelFormat::rgb, PixelFormat::bgr, PixelFormat::yuv444,
                               PixelFormat::gray, PixelFormat::rgb};
  const size_t format =
      keys.choice("input_type_train", {"rgb", "bgr", "yuv444", "gray", "featuremap"});
  input.format = formats.at(format);
  if (format == 4)
    result.remark =
        "# Its input is a featuremap, which the application prepares: set format, mean and scale "
        "as in training.\n";
  if (!keys.text("input_layout_train").empty() &&
      keys.choice("input_layout_train", {"nchw", "nhwc"}) == 1)
    input.layout = Layout::nhwc;
  const size_t norm =
      (keys.text("norm_type") + keys.text("mean_value") + keys.text("scale_value")).empty()
          ? 0
          : keys.choice("norm_type",
                        {"no_preprocess", "data_mean", "data_scale", "data_mean_and_scale"});
  if (norm % 2 == 1) input.mean = keys.channels("mean_value");
  if (norm >= 2) input.scale = keys.channels("scale_value");
  if (const std::vector<std::string> sides = split(lower(keys.text("input_shape")), "x");
      !sides.empty()) {
    const size_t first = input.layout == Layout::nhwc ? 1 : 2;
    if (sides.size() == 4)
      input.size = {parse_number<int>(sides[first + 1]).value_or(0),
                    parse_number<int>(sides[first]).value_or(0)};
    if (input.size.empty()) keys.fail("input_shape", "four sides, such as 1x3x224x224");
  }
  if (!keys.text("input_space_and_range").empty() &&
      keys.choice("input_space_and_range", {"regular", "bt601_video"}) == 1) {
    result.for_the_chip = "range: limited";
  }
  return result;
}

Imported from_nnie(const std::vector<std::string>& all, const std::string& path) {
  Keys keys(path);
  for (size_t i = 0; i < all.size(); ++i) {
    const size_t end = all[i].find(']');
    if (all[i].starts_with('[') && end != std::string::npos)
      keys.set(all[i].substr(1, end - 1), all[i].substr(0, all[i].find(" #", end)).substr(end + 1),
               i + 1);
  }
  Imported result{
      base_name(keys.require("prototxt_file")),
      base_name(keys.require("caffemodel_file")),
      {},
      "hisilicon",
      base_name(keys.text("instruction_name").empty() ? "inst" : keys.text("instruction_name")) +
          ".wk"};
  result.remark = "# For OpenCV to run the Caffe files, add input.width and input.height.\n";
  InputSpec& input = result.input;
  input.format = !keys.text("rgb_order").empty() && keys.choice("rgb_order", {"bgr", "rgb"}) == 1
                     ? PixelFormat::rgb
                     : PixelFormat::bgr;
  const size_t norm =
      keys.text("norm_type").empty() ? 0 : keys.choice("norm_type", {"0", "1", "2", "3", "4", "5"});
  if (norm % 3 == 1)
    keys.fail("norm_type",
              "a mean for each channel or none, since a card cannot hold a mean image");
  if (norm >= 3) input.scale = keys.channels("data_scale");
  if (norm % 3 == 2) {
    const fs::path folder = fs::path(path).parent_path(),
                   named = folder / keys.require("mean_file");
    keys.set("mean_file", read_text(is_file(named) ? named : folder / base_name(named)), 0);
    input.mean = keys.channels("mean_file");
  }
  return result;
}

Imported from_sigmastar(const std::vector<std::string>& all, const std::string& path,
                        const std::string& model) {
  Keys keys(path);
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string line = all[i].substr(0, all[i].find_first_of(";#"));
    const size_t equals = line.find('=');
    if (equals != std::string::npos)
      keys.set(line.substr(0, equals), join(split(line.substr(equals + 1), "'\""), ""), i + 1);
  }
  const std::string file = model.empty() ? "model.onnx" : model;
  Imported result{
      file, "", {}, "sigmastar", fs::path(file).stem().string() + "_fixed.sim_sgsimg.img"};
  InputSpec& input = result.input;
  constexpr std::array formats{PixelFormat::rgb, PixelFormat::bgr, PixelFormat::gray};
  const char* key =
      keys.text("training_input_formats").empty() ? "input_formats" : "training_input_formats";
  input.format = formats.at(keys.choice(key, {"rgb", "bgr", "gray"}));
  if (!keys.text("mean").empty()) input.mean = keys.channels("mean");
  for (size_t i = 0; const char* colour : {"mean_red", "mean_green", "mean_blue"}) {
    if (!keys.text(colour).empty()) input.mean.at(i) = keys.channels(colour)[0];
    ++i;
  }
  for (size_t i = 0; i < 3 && !keys.text("std_value").empty(); ++i) {
    if (keys.channels("std_value")[i] == 0) keys.fail("std_value", "a number other than 0");
    input.scale[i] = 1 / keys.channels("std_value")[i];
  }
  // The means and scales are given in RGB order, whatever the model's order.
  if (input.format == PixelFormat::bgr)
    std::swap(input.mean[0], input.mean[2]), std::swap(input.scale[0], input.scale[2]);
  return result;
}

}  // namespace

std::string import_configuration(const std::string& path, const std::string& model) {
  const std::string text = read_text(path), plain = lower(text);
  Imported found;
  if (plain.find("[input_config]") != std::string::npos) {
    found = from_sigmastar(lines(text), path, model);
  } else if (plain.find("[prototxt_file]") != std::string::npos) {
    found = from_nnie(lines(text), path);
  } else if (plain.find("model_parameters") != std::string::npos) {
    found = from_hb_mapper(text, path);
  } else {
    throw Error(
        "{} has none of hb_mapper's model_parameters, NNIE's [prototxt_file] and SigmaStar's "
        "[INPUT_CONFIG]",
        path);
  }
  std::string card = fmt::format("version: {}\nfile: {}\n", card_version,
                                 to_text(model.empty() ? found.file : model));
  if (!found.weights.empty() && !lower(model).ends_with(".onnx"))
    card += "weights: " + to_text(found.weights) + '\n';
  card += found.remark + input_section(found.input);
  card +=
      "# The configuration says nothing of input.fit or of the outputs. Add, for example, `fit: "
      "letterbox` above, and:\n# "
      "decoder: {type: yolov8}\n";
  return card + variant_section(found.backend, {found.compiled}, found.for_the_chip);
}

}  // namespace npu
