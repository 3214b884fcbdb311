// SPDX-License-Identifier: LGPL-2.1-or-later
#include "toolchain/vendor_export.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "media/photograph.h"
#include "npu/base/file.h"
#include "npu/base/json.h"
#include "npu/model/weights.h"
#include "npu/tensor/reader.h"
#include "toolchain/card_text.h"
#include "toolchain/qdq.h"
#include "toolchain/rewrites.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

struct Job {
  const Card& card;
  const LoadOptions& files;
  const Samples& samples;
  fs::path folder;

  const InputSpec& input() const { return card.input; }
  bool planar() const { return input().layout != Layout::nhwc; }
  /// The card's name, with the characters replaced that are special in a configuration or a shell.
  std::string stem() const {
    std::string name = fs::path(card.name).filename();
    std::ranges::replace_if(
        name,
        [](uint8_t letter) {
          return letter < 0x80 && std::isalnum(letter) == 0 && letter != '-' && letter != '.';
        },
        '_');
    return name;
  }

  std::string name_of(const std::string& path) const {
    return stem() + fs::path(path).extension().string();
  }

  void write_card(const char* backend, const std::vector<std::string>& compiled) const {
    const std::string weights =
        files.weights.empty() ? "" : "weights: " + to_text(name_of(files.weights)) + '\n';
    write_file(folder / (stem() + ".yaml"),
               card_for(card, name_of(files.file), std::nullopt, card.space) + weights +
                   variant_section(backend, compiled));
  }

  /// Copies a model file into the folder, and returns its name there.
  std::string copy(const std::string& path) const {
    // The vendors' compilers read one file, so external data is put inside it.
    const bool is_split = is_onnx(path) && !external_data_files(path).empty();
    write_file(folder / name_of(path), is_split ? Graph(path).bytes() : FileBytes(path).text());
    return name_of(path);
  }

  /// A sample's pixel levels before mean and scale were applied, in the model's layout.
  std::vector<float> levels(size_t sample) const {
    std::vector<float> values = real_values(samples.inputs(sample).at(0));
    const size_t channels = input().channels(), pixels = values.size() / channels;
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t channel = planar() ? i / pixels : i % channels;
      values[i] = std::clamp(
          std::nearbyint(values[i] / input().scale[channel] + input().mean[channel]), 0.F, 255.F);
    }
    return values;
  }

  /// Writes the samples as pictures of the input's size, so the vendor's tool need not scale them.
  /// Returns their paths, one per line.
  std::string write_pictures() const {
    std::string list;
    for (size_t sample = 0; sample < samples.size(); ++sample) {
      const std::vector<float> values = levels(sample);
      const size_t channels = input().channels();
      Colours picture{input().size, std::vector<Pixel>(values.size() / channels)};
      for (size_t i = 0; i < 3 * picture.pixels.size(); ++i) {
        const size_t channel = (input().format == PixelFormat::bgr ? 2 - i % 3 : i % 3) % channels;
        picture.pixels[i / 3][i % 3] =
            static_cast<uint8_t>(values[planar() ? channel * picture.pixels.size() + i / 3
                                                 : i / 3 * channels + channel]);
      }
      const std::string name = fmt::format("calibration/{:04}.png", sample);
      write_png(folder / name, picture);
      list += "./" + name + '\n';
    }
    return list;
  }

  std::string listed(std::array<float, 4> values, const char* separator) const {
    std::vector<std::string> words;
    for (const float value : std::span(values).first(input().channels()))
      words.push_back(fmt::format("{}", value));
    return join(words, separator);
  }
};

/// Returns `name`, or throws if it contains a separator. For file formats that have no quoting.
const std::string& as_word(const std::string& name, const char* separators) {
  if (name.find_first_of(separators) == std::string::npos) return name;
  throw Error(
      "the name '{}' in the model holds a character that separates names in the vendor's file. "
      "Rename it.",
      name);
}

std::string for_horizon(const Job& job, const char* march) {
  job.write_card("horizon", {job.stem() + ".bin", "model_output/" + job.stem() + ".bin"});
  const InputSpec& input = job.input();
  for (size_t sample = 0; sample < job.samples.size(); ++sample) {
    const std::vector<float> values = job.levels(sample);
    write_file(job.folder / fmt::format("calibration/{:04}.bin", sample),
               {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }
  const std::string model =
      job.files.weights.empty()
          ? fmt::format("onnx_model: './{}'", job.copy(job.files.file))
          : fmt::format("prototxt: './{}'\n  caffe_model: './{}'", job.copy(job.files.file),
                        job.copy(job.files.weights));
  const bool grey = input.format == PixelFormat::gray;
  write_file(
      job.folder / "hb_mapper.yaml",
      fmt::format("model_parameters:\n  {}\n  march: '{}'\n  output_model_file_prefix: '{}'\n"
                  "input_parameters:\n  input_type_rt: '{}'\n{}  input_type_train: '{}'\n  "
                  "input_layout_train: '{}'\n"
                  "  input_shape: '{}'\n  norm_type: 'data_mean_and_scale'\n  mean_value: '{}'\n  "
                  "scale_value: '{}'\n"
                  "calibration_parameters:\n  cal_data_dir: './calibration'\n  cal_data_type: "
                  "'float32'\n  calibration_type: 'default'\n"
                  "compiler_parameters:\n  compile_mode: 'latency'\n  optimize_level: 'O3'\n",
                  model, march, job.stem(), grey ? "gray" : "nv12",
                  grey ? "  input_layout_rt: 'NCHW'\n" : "", pixel_format_names.of(input.format),
                  job.planar() ? "NCHW" : "NHWC", to_string(job.samples.shapes()[0]),
                  job.listed(input.mean, " "), job.listed(input.scale, " ")));
  return fmt::format("hb_mapper makertbin --config hb_mapper.yaml --model-type {}",
                     job.files.weights.empty() ? "onnx" : "caffe");
}

std::string for_nnie(const Job& job) {
  job.write_card("hisilicon", {job.stem() + ".wk"});
  write_file(job.folder / "images.txt", job.write_pictures());
  write_file(job.folder / "mean.txt", job.listed(job.input().mean, "\n") + '\n');
  write_file(
      job.folder / "nnie.cfg",
      fmt::format(
          "[prototxt_file] ./{}\n[caffemodel_file] ./{}\n[instruction_name] ./{}\n[batch_num] "
          "1\n[net_type] 0\n[sparse_rate] 0\n"
          "[compile_mode] 0\n[is_simulation] 0\n[log_level] 2\n[RGB_order] {}\n[data_scale] "
          "{}\n[internal_stride] 16\n"
          "[image_list] ./images.txt\n[image_type] 1\n[mean_file] ./mean.txt\n[norm_type] 5\n",
          job.copy(job.files.file), job.copy(job.files.weights), job.stem(),
          job.input().format == PixelFormat::rgb ? "RGB" : "BGR", job.input().scale[0]));
  return "nnie_mapper nnie.cfg";
}

std::string for_sigmastar(const Job& job) {
  const Graph graph(job.files.file);
  for (const std::string& name : graph.outputs) as_word(name, ",;#\n");
  job.write_card("sigmastar", {job.stem() + "_fixed.sim_sgsimg.img"});
  InputSpec input = job.input();
  for (float& scale : input.scale) scale = 1 / scale;
  if (input.format == PixelFormat::bgr)
    std::swap(input.mean[0], input.mean[2]), std::swap(input.scale[0], input.scale[2]);
  const bool grey = input.format == PixelFormat::gray;
  write_file(job.folder / "images.txt", job.write_pictures());
  write_file(
      job.folder / "input_config.ini",
      fmt::format("[INPUT_CONFIG]\ninputs = {};\ntraining_input_formats = {};\ninput_formats = "
                  "{};\nquantizations = TRUE;\nmean = {};\n"
                  "std_value = {};\n\n[OUTPUT_CONFIG]\noutputs = {};\ndequantizations = {};\n",
                  as_word(graph.inputs[0].name, ",;#\n"),
                  grey                               ? "GRAY"
                  : input.format == PixelFormat::rgb ? "RGB"
                                                     : "BGR",
                  grey ? "GRAY" : "YUV_NV12", job.listed(input.mean, ":"),
                  job.listed(input.scale, ":"), join(graph.outputs, ","),
                  join(std::vector<std::string>(graph.outputs.size(), "FALSE"), ",")));
  return fmt::format(
      "the SDK's converter on {} and input_config.ini, then its calibrator on calibration/",
      job.copy(job.files.file));
}

/// Writes ncnn's table of scales: first for each layer's weights, then for each layer's input. A
/// scale is 127 divided by the largest value.
std::string for_ncnn(const Job& job, Report& report) {
  Graph graph(job.files.file);
  fold_batch_norms(graph);
  std::set<std::string> inputs;
  for (const Node& node : graph.nodes) {
    if (has_weights(graph, node)) inputs.insert(node.inputs[0]);
  }
  if (inputs.empty()) throw Error("it has no convolution or matrix product with float32 weights");
  Calibration calibration = measure_extremes(graph, job.samples, inputs, report);
  add_histograms(graph, job.samples, calibration, report);
  std::string of_weights, of_inputs;
  for (const Node& node : graph.nodes) {
    if (!has_weights(graph, node)) continue;
    const Weights weights = *graph.weights(node.inputs[1]);
    const bool by_rows = node.type == "Conv" || node.integer("transB", 0) != 0;
    std::vector<float> largest(
        node.integer("group", 1) > 1 ? node.integer("group", 1) : weights.shape[by_rows ? 0 : 1],
        1e-12F);
    for (size_t i = 0; i < weights.values.size(); ++i) {
      float& own =
          largest[by_rows ? i / (weights.values.size() / largest.size()) : i % largest.size()];
      own = std::max(own, std::abs(weights.values[i]));
    }
    of_weights += as_word(node.name, " \t\n") + "_param_0";
    for (const float value : largest) of_weights += fmt::format(" {:f}", 127 / value);
    of_weights += " \n";
    const Range range = calibration.at(node.inputs[0]).by_divergence();
    of_inputs +=
        fmt::format("{} {:f} \n", node.name, 127 / std::max({-range.low, range.high, 1e-12F}));
  }
  write_file(job.folder / (job.stem() + ".table"), of_weights + of_inputs);
  return fmt::format("onnx2ncnn and ncnnoptimize on {0}, then ncnn2int8 with {1}.table",
                     job.copy(job.files.file), job.stem());
}

}  // namespace

void check_exportable(Vendor vendor, const Card& card) {
  const InputSpec& input = card.input;
  const bool caffe = lower(card.file.name).ends_with(".prototxt"),
             horizon = vendor == Vendor::horizon_x3 || vendor == Vendor::horizon_x5;
  if (vendor == Vendor::hisilicon ? !caffe : !is_onnx(card.file.name) && !(horizon && caffe)) {
    throw Error("{} is to be exported from {}, not from {}", vendor_names.of(vendor),
                vendor == Vendor::hisilicon ? "Caffe files" : "an ONNX file", card.file.name);
  }
  if (input.frames != 1 || (input.format != PixelFormat::rgb && input.format != PixelFormat::bgr &&
                            input.format != PixelFormat::gray)) {
    throw Error("the model must take one picture in rgb, bgr or gray");
  }
  if (std::ranges::count(std::span(input.scale).first(input.channels()), 0) > 0)
    throw Error("the card's scale is 0");
  if (vendor == Vendor::hisilicon &&
      std::ranges::count(input.scale, input.scale[0]) < input.channels()) {
    throw Error("NNIE has one data_scale for all channels, and the card has several");
  }
}

std::string export_for(Vendor vendor, const Card& card, const LoadOptions& files,
                       const Samples& samples, const std::string& folder, Report& report) {
  const Job job{card, files, samples, folder};
  if (vendor == Vendor::ncnn) return for_ncnn(job, report);
  fs::create_directory(job.folder / "calibration");
  if (vendor == Vendor::hisilicon) return for_nnie(job);
  if (vendor == Vendor::sigmastar) return for_sigmastar(job);
  return for_horizon(job, vendor == Vendor::horizon_x3 ? "bernoulli2" : "bayes-e");
}

}  // namespace npu
