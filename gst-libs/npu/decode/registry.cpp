// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/registry.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace npu {
namespace {

constexpr std::array common_keys{"type",  "threshold", "nms-threshold",
                                 "top-k", "labels",    "outputs"};

struct Registry {
  std::mutex lock;  // Guards the decoders.
  std::map<std::string, Decoder> decoders;
};

Registry& registry() {
  static auto& only = *new Registry;
  return only;
}

}  // namespace

bool register_decoder(Decoder decoder) {
  const std::string name = decoder.name = lower(decoder.name);
  if (decoder.has_classes && !decoder.labels) decoder.labels = class_labels;
  const std::scoped_lock held(registry().lock);
  return registry().decoders.try_emplace(name, std::move(decoder)).second;
}

std::vector<const Decoder*> all_decoders() {
  const std::scoped_lock held(registry().lock);
  std::vector<const Decoder*> all;
  for (const auto& [name, decoder] : registry().decoders) all.push_back(&decoder);
  return all;
}

const Decoder* find_decoder(const std::string& name) {
  const std::scoped_lock held(registry().lock);
  const auto found = registry().decoders.find(name);
  return found == registry().decoders.end() ? nullptr : &found->second;
}

const Decoder& require_decoder(const std::string& name) {
  if (const Decoder* decoder = find_decoder(name)) return *decoder;
  std::vector<std::string> known;
  for (const Decoder* decoder : all_decoders()) known.push_back(decoder->name);
  if (name.empty())
    throw Error(ErrorKind::settings, "the key decoder.type is missing. {}", suggest(name, known));
  // The nearest spelling of a numbered family is seldom the right one.
  throw Error(ErrorKind::settings, "there is no decoder '{}'. {}", name,
              name.starts_with("yolo")
                  ? "There are yolov3, yolov5, yolox, and yolov8 for it and its successors. Models "
                    "that need no suppression, such as YOLOv10, take `table`."
                  : suggest(name, known));
}

const Decoder* best_decoder(std::span<const Tensor> outputs, Size input) {
  const Decoder* best = nullptr;
  int best_fit = 0;
  for (const Decoder* decoder : outputs.empty() ? std::vector<const Decoder*>() : all_decoders()) {
    const DecoderSpec spec{.type = decoder->name};
    const DecoderInput trial{spec, input, outputs};
    if (!decoder->fit) continue;
    try {
      decoder->decode(trial);
    } catch (const Error&) {
      continue;
    }
    const int fit = decoder->fit(trial);
    if (fit <= best_fit) continue;
    best = decoder;
    best_fit = fit;
  }
  return best;
}

StageOutput stage_output(const DecoderSpec& spec) {
  const Decoder* decoder = find_decoder(spec.type);
  if (decoder && decoder->output_kind != Decoder::OutputKind::objects)
    return {.embeddings = decoder->output_kind == Decoder::OutputKind::embedding};
  const bool open = !decoder || !decoder->labels;
  std::vector<std::string> labels = open ? spec.labels : decoder->labels(spec);
  if (labels.empty()) return {.open = open};
  for (std::string& label : labels) label = lower(label);
  return {std::make_shared<std::vector<std::string>>(std::move(labels)), open};
}

std::vector<std::string> all_decoder_keys() {
  std::set<std::string> keys(common_keys.begin(), common_keys.end());
  for (const Decoder* decoder : all_decoders())
    keys.insert(decoder->keys.begin(), decoder->keys.end());
  return {keys.begin(), keys.end()};
}

std::vector<std::string> unread_keys(const DecoderSpec& spec, const Decoder& decoder) {
  std::vector<std::string> unread;
  for (const auto& [key, value] : spec.given) {
    if (std::ranges::count(common_keys, key) + std::ranges::count(decoder.keys, key) == 0)
      unread.push_back(key);
  }
  return unread;
}

}  // namespace npu
