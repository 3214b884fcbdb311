// SPDX-License-Identifier: LGPL-2.1-or-later
// A model that gives one vector, which represents who or what it saw.

#include "npu/decode/registry.h"

namespace npu {
namespace {

Decoded decode_embedding(const DecoderInput& input) {
  std::vector<float> values = input.only_vector("1x128");
  if (values.size() < 2) input.mismatch("one vector, such as 1x128");
  double squares = 0;
  for (const double value : values) squares += value * value;
  if (!std::isnormal(squares)) return {.invalid = true};
  const double length = std::sqrt(squares);
  for (float& value : values) value = static_cast<float>(value / length);
  return {.embedding = std::move(values)};
}

const bool embedding_added = register_decoder({
    .name = "embedding",
    .output_kind = Decoder::OutputKind::embedding,
    .description = "One vector, which is scaled to length 1. The threshold, 0.4, is the least "
                   "similarity of a match.",
    .keys = {"impostors", "nuisance"},
    .fit =
        [](const DecoderInput& input) {
          return input.smallest_size() >= 64 && input.smallest_size() % 64 == 0 ? 40 : 0;
        },
    .decode = decode_embedding,
    .default_input =
        [](const DecoderInput& input) {
          return centred_input(input.size == Size{112, 112} ? Fit::align : Fit::stretch);
        },
});

}  // namespace
}  // namespace npu
