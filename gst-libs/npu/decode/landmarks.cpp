// SPDX-License-Identifier: LGPL-2.1-or-later
// A model that gives the coordinates of points.

#include "npu/decode/registry.h"

namespace npu {
namespace {

Decoded decode_landmarks(const DecoderInput& input) {
  const std::vector<TensorReader> tables =
      input.tensors.size() == 1
          ? input.tables(static_cast<int>(input.tensors[0].info.elements() / 2), 2)
          : std::vector<TensorReader>();
  const std::vector<float> values =
      tables.empty() ? input.only_vector("1x212") : tables[0].values();
  if (values.size() % 2 != 0) input.mismatch("an x and a y for each point");
  if (!all_finite(values)) return {.invalid = true};
  const DecoderSpec& spec = input.spec;
  Affine to_input =
      Affine::scaling(spec.scale, spec.scale).then(Affine::translation(spec.offset, spec.offset));
  if (spec.units != Units::pixels)
    to_input = to_input.then(Affine::scaling(input.size.width, input.size.height));
  std::vector<Keypoint> points;
  for (size_t i = 0; i < values.size(); i += 2)
    points.push_back({to_input(Point{values[i], values[i + 1]})});
  return {.attribute = std::move(points)};
}

const bool landmarks_added = register_decoder({
    .name = "landmarks",
    .output_kind = Decoder::OutputKind::attribute,
    .description = "An x and a y for each point, in fractions of the input.",
    .keys = {"offset", "scale", "units"},
    .fit =
        [](const DecoderInput& input) {
          // The usual sets of face landmarks have 68, 98 or 106 points.
          const int64_t values = input.smallest_size();
          return values == 136 || values == 196 || values == 212 ? 40 : 0;
        },
    .decode = decode_landmarks,
});

}  // namespace
}  // namespace npu
