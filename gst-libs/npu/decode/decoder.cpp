// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/decoder.h"

namespace npu {
namespace {

constexpr std::array<std::pair<std::string_view, Decoder>, 3> decoders{{
    {"retinaface", decode_retinaface},
    {"yunet", decode_yunet},
    {"embedding", decode_embedding},
}};

}  // namespace

void DecoderInput::mismatch(const std::string& expected) const {
  throw Error("the {} decoder expects {}, but the model gives {}. Check decoder.type in the card.",
              spec.type, expected, describe(tensors));
}

std::string DecoderInput::label(size_t index, const std::string& usual) const {
  if (spec.labels.empty()) return usual;
  if (index >= spec.labels.size()) {
    throw Error("the model has at least {} classes, but there are only {} labels", index + 1,
                spec.labels.size());
  }
  return spec.labels[index];
}

Decoder find_decoder(const std::string& type) {
  std::vector<std::string> known;
  for (const auto& [name, decoder] : decoders) {
    if (name == type) return decoder;
    known.emplace_back(name);
  }
  if (type.empty()) throw Error("the key decoder.type is missing. {}", suggest(type, known));
  throw Error("there is no decoder '{}'. {}", type, suggest(type, known));
}

}  // namespace npu
