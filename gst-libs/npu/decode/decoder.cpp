// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/decoder.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <utility>

namespace npu {
namespace {

std::mutex registry_lock;

std::map<std::string, Decoder>& registry() {
  static std::map<std::string, Decoder> decoders{
      {"classification", decode_classification},
      {"embedding", decode_embedding},
      {"flow", decode_flow},
      {"heatmaps", decode_heatmaps},
      {"landmarks", decode_landmarks},
      {"rcnn", decode_rcnn},
      {"regression", decode_regression},
      {"retinaface", decode_retinaface},
      {"scrfd", decode_scrfd},
      {"segmentation", decode_segmentation},
      {"ssd", decode_ssd},
      {"yolov3", decode_yolov3},
      {"yolov5", decode_yolov5},
      {"yolov8", decode_yolov8},
      {"yolox", decode_yolox},
      {"yunet", decode_yunet},
  };
  return decoders;
}

}  // namespace

void DecoderInput::mismatch(const std::string& expected) const {
  throw Error("the {} decoder expects {}, but the model gives {}. Check decoder.type in the card.",
              spec.type, expected, describe(tensors));
}

void DecoderInput::require_labels(size_t classes) const {
  const size_t labels = spec.labels.size();
  if (labels == 0 || labels == classes) return;
  throw Error("the model has {} classes, but there are {}{} labels{}", classes,
              labels < classes ? "only " : "", labels,
              labels == classes + 1 ? ". If the first is the background, remove it." : "");
}

std::string DecoderInput::label(size_t index, const std::string& usual) const {
  if (!spec.labels.empty() && index >= spec.labels.size())
    throw Error("the model has at least {} classes, but there are only {} labels", index + 1,
                spec.labels.size());
  return !spec.labels.empty() ? spec.labels[index] : !usual.empty() ? usual : std::to_string(index);
}

std::vector<TensorReader> DecoderInput::tables(int rows, int columns) const {
  std::vector<TensorReader> found;
  for (const Tensor& tensor : tensors) {
    if (const auto table = TensorReader::shaped(tensor, {1, rows, columns}))
      found.push_back(*table);
  }
  return found;
}

std::optional<TensorReader> DecoderInput::table(int rows, int columns) const {
  std::optional<TensorReader> only;
  for (const Tensor& tensor : tensors) {
    if (columns > 1 && std::ranges::count(tensor.info.shape, columns) == 0) continue;
    const auto found = TensorReader::shaped(tensor, {1, rows, columns});
    if (found && std::exchange(only, found)) return std::nullopt;
  }
  return only;
}

std::vector<TensorReader> DecoderInput::maps(Size grid) const {
  std::vector<TensorReader> found;
  for (const Tensor& tensor : tensors) {
    const auto channels = static_cast<int>(tensor.info.elements() / grid.height / grid.width);
    if (const auto first = TensorReader::shaped(tensor, {channels, grid.height, grid.width})) {
      found.push_back(*first);
    } else if (const auto last =
                   TensorReader::shaped(tensor, {grid.height, grid.width, channels})) {
      found.push_back(last->channels_first());
    }
  }
  // One that has its channels last may be mistaken for a map of another level.
  std::ranges::stable_partition(found, &TensorReader::in_stored_order);
  return found;
}

std::optional<TensorReader> DecoderInput::map(Size grid, int channels) const {
  for (const TensorReader& found : maps(grid)) {
    if (found.shape()[0] == channels) return found;
  }
  return std::nullopt;
}

std::vector<float> DecoderInput::only_vector(const char* expected) const {
  const auto is_vector = [](const Tensor& tensor) {
    return tensor.info.elements() > 0 &&
           std::ranges::count_if(tensor.info.shape, [](int64_t side) { return side > 1; }) <= 1;
  };
  if (std::ranges::count_if(tensors, is_vector) != 1) {
    mismatch(
        fmt::format("one vector, such as {} (decoder.outputs picks one of several)", expected));
  }
  return TensorReader(*std::ranges::find_if(tensors, is_vector)).values();
}

void softmax(std::span<float> values) {
  const float most = std::ranges::max(values);
  float sum = 0;
  for (float& value : values) sum += value = std::exp(value - most);
  for (float& value : values) value /= sum;
}

Decoder find_decoder(const std::string& type) {
  const std::scoped_lock held(registry_lock);
  std::vector<std::string> known;
  for (const auto& [name, decoder] : registry()) {
    if (name == type) return decoder;
    known.push_back(name);
  }
  if (type.empty()) throw Error("the key decoder.type is missing. {}", suggest(type, known));
  throw Error("there is no decoder '{}'. {}", type,
              type.starts_with("yolo")
                  ? "There are yolov3, yolov5, yolox, and yolov8 for it and its successors."
                  : suggest(type, known));
}

std::optional<std::vector<std::string>> detected_labels(const DecoderSpec& spec) {
  using Names = std::vector<std::string>;
  const bool faces = spec.type == "retinaface" || spec.type == "scrfd" || spec.type == "yunet";
  const bool rcnn = spec.type == "rcnn" && spec.stage != RcnnStage::mask;
  if (rcnn && spec.stage == RcnnStage::proposals) return Names{"proposal"};
  if (faces) return Names{spec.labels.empty() ? "face" : spec.labels[0]};
  const Names others{"ssd", "yolov3", "yolov5", "yolov8", "yolox"};
  if (!rcnn && std::ranges::find(others, spec.type) == others.end()) return std::nullopt;
  Names numbers;
  for (int i = 0; spec.labels.empty() && i < 2000; ++i) numbers.push_back(std::to_string(i));
  return spec.labels.empty() ? numbers : spec.labels;
}

bool register_decoder(const std::string& type, Decoder decoder) {
  const std::scoped_lock held(registry_lock);
  return registry().emplace(lower(type), std::move(decoder)).second;
}

}  // namespace npu
