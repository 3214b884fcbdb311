// SPDX-License-Identifier: LGPL-2.1-or-later
// A model that gives plain numbers, such as an age.

#include <numeric>

#include "npu/decode/registry.h"

namespace npu {
namespace {

Decoded decode_regression(const DecoderInput& input) {
  std::vector<float> values = input.only_vector("1x1");
  for (float& value : values) value = value * input.spec.scale + input.spec.offset;
  if (const auto mean = input.spec.given.find("mean");
      mean != input.spec.given.end() && mean->second.boolean())
    values = {std::reduce(values.begin(), values.end()) / static_cast<float>(values.size())};
  if (!all_finite(values)) return {.invalid = true};
  return {.attribute = std::move(values)};
}

const bool regression_added = register_decoder({
    .name = "regression",
    .output_kind = Decoder::OutputKind::attribute,
    .description = "One vector of plain values.",
    .keys = {"mean", "offset", "scale"},
    .fit = [](const DecoderInput& /*input*/) { return 20; },
    .decode = decode_regression,
});

}  // namespace
}  // namespace npu
