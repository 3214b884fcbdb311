// SPDX-License-Identifier: LGPL-2.1-or-later
// A model that gives optical flow.

#include "npu/decode/registry.h"

namespace npu {
namespace {

Decoded decode_flow(const DecoderInput& input) {
  const char* expected = "a map of two channels";
  const TensorReader map = input.finest_map(expected);
  const auto [channels, height, width] = map.shape();
  if (channels != 2) input.mismatch(expected);
  const Box whole = Box::of(input.size);
  const Point gain{input.spec.scale * static_cast<float>(width) / whole.width,
                   input.spec.scale * static_cast<float>(height) / whole.height};
  std::vector<Point> vectors;
  vectors.reserve(static_cast<size_t>(height) * width);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      vectors.push_back({map(0, y, x) * gain.x, map(1, y, x) * gain.y});
      if (!std::isfinite(vectors.back().x + vectors.back().y)) return {.invalid = true};
    }
  }
  return {.attribute = Flow{input.grid_over(map, std::move(vectors)), whole}};
}

const bool flow_added = register_decoder({
    .name = "flow",
    .output_kind = Decoder::OutputKind::attribute,
    .description = "A map of two channels: the movement across and down, in pixels of the input.",
    .keys = {"scale"},
    .decode = decode_flow,
});

}  // namespace
}  // namespace npu
