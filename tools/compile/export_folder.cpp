// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/export_folder.h"

#include <algorithm>
#include <cmath>

#include "graph/graph.h"
#include "media/photograph.h"
#include "models/card_writer.h"
#include "npu/base/file.h"
#include "npu/model/weights.h"
#include "npu/tensor/reader.h"

namespace npu {
namespace {

std::string name_in_folder(const ExportFolder& folder, const std::string& file) {
  return folder.stem() + std::filesystem::path(file).extension().string();
}

}  // namespace

void check_exportable(const InputSpec& input) {
  if (input.frames != 1 || (input.format != PixelFormat::rgb && input.format != PixelFormat::bgr &&
                            input.format != PixelFormat::gray)) {
    throw Error("the model must take one picture in rgb, bgr or gray");
  }
  if (std::ranges::count(std::span(input.scale).first(input.channels()), 0) > 0)
    throw Error("the card's scale is 0");
}

void check_name(const std::string& name, const char* separators) {
  if (name.find_first_of(separators) == std::string::npos) return;
  throw Error(
      "the name '{}' in the model holds a character that separates names in the vendor's file. "
      "Rename it.",
      name);
}

std::string ExportFolder::stem_of(const Card& card) {
  std::string name = std::filesystem::path(card.name).filename();
  std::ranges::replace_if(
      name,
      [](uint8_t letter) {
        return letter < 0x80 && std::isalnum(letter) == 0 && letter != '-' && letter != '.';
      },
      '_');
  return name;
}

void ExportFolder::write_card(const std::string& backend, const std::vector<std::string>& compiled,
                              const std::string& tail) const {
  CardWriter writer(card, name_in_folder(*this, files.file));
  writer.set_space(card.space);
  if (!files.weights.empty()) writer.keys["weights"] = name_in_folder(*this, files.weights);
  Json& variant = writer.add_compiled_variant(backend, compiled);
  if (!tail.empty()) variant["tail"] = tail;
  write_file(path / (stem() + ".yaml"), writer.text());
}

std::string ExportFolder::copy(const std::string& file) const {
  // The vendors' compilers read one file, so external data is put inside it.
  const bool is_split = is_onnx(file) && !external_data_files(file).empty();
  std::string name = name_in_folder(*this, file);
  write_file(path / name, is_split ? Graph(file).bytes() : FileBytes(file).text());
  return name;
}

std::vector<float> ExportFolder::levels(size_t sample) const {
  const std::vector<float> values = real_values(samples.inputs(sample).at(0));
  const size_t channels = input().channels(), pixels = values.size() / channels;
  std::vector<float> planes(values.size());
  for (size_t i = 0; i < planes.size(); ++i) {
    const size_t channel = i / pixels;
    const float value =
        values[input().layout == Layout::nhwc ? i % pixels * channels + channel : i];
    planes[i] = std::clamp(std::nearbyint(value / input().scale[channel] + input().mean[channel]),
                           0.F, 255.F);
  }
  return planes;
}

std::string ExportFolder::sample_name(size_t sample, const char* extension) const {
  std::filesystem::create_directory(path / "calibration");
  return fmt::format("calibration/{:04}.{}", sample, extension);
}

void ExportFolder::write_pictures() const {
  std::string list;
  for (size_t sample = 0; sample < samples.size(); ++sample) {
    const std::vector<float> values = levels(sample);
    const size_t channels = input().channels();
    Colours picture{input().size, std::vector<Pixel>(values.size() / channels)};
    for (size_t i = 0; i < 3 * picture.pixels.size(); ++i) {
      const size_t channel = (input().format == PixelFormat::bgr ? 2 - i % 3 : i % 3) % channels;
      picture.pixels[i / 3][i % 3] =
          static_cast<uint8_t>(values[channel * picture.pixels.size() + i / 3]);
    }
    const std::string name = sample_name(sample, "png");
    write_png(path / name, picture);
    list += "./" + name + '\n';
  }
  write_file(path / "images.txt", list);
}

std::string ExportFolder::listed(std::array<float, 4> values, const char* separator) const {
  std::vector<std::string> words;
  for (const float value : std::span(values).first(input().channels()))
    words.push_back(fmt::format("{}", value));
  return join(words, separator);
}

std::array<float, 4> ExportFolder::deviations() const {
  std::array<float, 4> values = input().scale;
  for (float& value : std::span(values).first(input().channels())) value = 1 / value;
  return values;
}

std::string ExportFolder::input_shape(const char* separator) const {
  return fmt::format("1{0}{1}{0}{2}{0}{3}", separator, input().channels(), input().size.height,
                     input().size.width);
}

}  // namespace npu
