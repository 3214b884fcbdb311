// SPDX-License-Identifier: LGPL-2.1-or-later
// A model that gives a map for each keypoint, whose peak is where the point lies.

#include "npu/decode/registry.h"

namespace npu {
namespace {

Decoded decode_heatmaps(const DecoderInput& input) {
  const TensorReader map = input.finest_map("a map with a channel for each keypoint");
  const auto [channels, height, width] = map.shape();
  // Training puts a joint's peak on the cell that its pixel's index scales to.
  const Affine to_input = Affine::between(Box::of(Size{width, height}), Box::of(input.size))
                              .then(Affine::translation(0.5, 0.5));
  std::vector<Keypoint> points;
  for (int channel = 0; channel < channels; ++channel) {
    TensorReader::Cell peak{0, 0, map(channel, 0, 0)};
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        if (const float value = map(channel, y, x); value > peak.value) peak = {y, x, value};
      }
    }
    if (!std::isfinite(peak.value)) return {.invalid = true};
    // Shift the peak by a quarter of a cell towards the higher neighbour.
    const auto lean = [&](int dx, int dy) {
      const int x = peak.column, y = peak.row;
      if (x - dx < 0 || y - dy < 0 || x + dx >= map.shape()[2] || y + dy >= map.shape()[1])
        return 0.F;
      const float after = map(channel, y + dy, x + dx), before = map(channel, y - dy, x - dx);
      return after > before ? 0.25F : after < before ? -0.25F : 0;
    };
    points.push_back(
        {to_input(Point{static_cast<float>(peak.column) + lean(1, 0),
                        static_cast<float>(peak.row) + lean(0, 1)}),
         input.spec.activation == Activation::sigmoid ? sigmoid(peak.value) : peak.value});
  }
  return {.attribute = std::move(points)};
}

const bool heatmaps_added = register_decoder({
    .name = "heatmaps",
    .output_kind = Decoder::OutputKind::attribute,
    .description = "A map with a channel for each keypoint.",
    .keys = {"activation"},
    .fit =
        [](const DecoderInput& input) {
          // Models of a pose take an upright person, and COCO's has 17 keypoints.
          const auto [channels, height, width] = input.finest_map("").shape();
          const bool is_upright = channels > 4 && input.size.height > input.size.width;
          const bool is_coarse = 2 * width <= input.size.width && 8 * width >= input.size.width;
          return is_coarse && (channels == 17 || is_upright) ? 15 : 0;
        },
    .decode = decode_heatmaps,
    .default_input =
        [](const DecoderInput& input) {
          InputSpec spec = imagenet_input(input);
          spec.fit = Fit::enclose;
          return spec;
        },
});

}  // namespace
}  // namespace npu
