// SPDX-License-Identifier: LGPL-2.1-or-later
// A model that gives a class for each cell of a map.
#include <algorithm>

#include "npu/decode/registry.h"

namespace npu {
namespace {

constexpr int max_classes = 256;

/// Finds the classes of one row. The largest logit is the largest probability, so no exp is needed.
void classify_row(const DecoderInput& input, const TensorReader& map, int y, std::span<float> best,
                  std::span<float> row, uint8_t* classes) {
  const int width = map.shape()[2];
  map.read_row(0, y, best.data());
  for (int channel = 1; channel < map.shape()[0]; ++channel) {
    map.read_row(channel, y, row.data());
    for (int x = 0; x < width; ++x) {
      const float value = row[x];
      classes[x] = value > best[x] ? channel : classes[x];
      best[x] = std::max(best[x], value);
    }
  }
  if (map.shape()[0] > 1) return;
  const bool numbered = map.holds_integers() || input.spec.activation == Activation::softmax;
  const float threshold = input.spec.threshold.value_or(0.5F);
  const float cutoff = input.spec.activation == Activation::sigmoid ? logit(threshold) : threshold;
  for (int x = 0; x < width; ++x) {
    if (numbered && best[x] >= max_classes)
      throw Error("it gives the class {}, past the limit of {}", best[x], max_classes - 1);
    classes[x] = numbered ? (best[x] > 0 ? static_cast<uint8_t>(best[x]) : 0) : best[x] >= cutoff;
  }
}

Decoded decode_segmentation(const DecoderInput& input) {
  const TensorReader map = input.finest_map("a map of classes, or one with a channel for each");
  const auto [channels, height, width] = map.shape();
  if (channels > max_classes)
    throw Error("it has {} classes, past the limit of {}", channels, max_classes);
  if (channels > 1) input.require_labels(channels);
  if (input.first_label == 1)
    throw Error(ErrorKind::settings, "its classes count from 0, so number the labels from 0");
  std::vector<uint8_t> classes(static_cast<size_t>(height) * width);
  std::vector<float> best(width), row(width);
  Decoded decoded;
  for (int y = 0; y < height; ++y) {
    classify_row(input, map, y, best, row, &classes[static_cast<size_t>(y) * width]);
    decoded.invalid |= std::isnan(best[0]);
  }
  if (!decoded.invalid)
    decoded.attribute = Segmentation{input.grid_over(map, std::move(classes)), Box::of(input.size)};
  return decoded;
}

/// Every output must be a map that has the input's proportions, and not far fewer cells.
int segmentation_fit(const DecoderInput& input) {
  const bool all_maps = std::ranges::all_of(input.tensors, [&](const Tensor& tensor) {
    const auto [channels, height, width] = input.as_map(tensor).shape();
    const double across = 1.0 * input.size.width / width, down = 1.0 * input.size.height / height;
    return std::abs(across / down - 1) < 0.1 && across <= 16;
  });
  const TensorReader map = input.finest_map("");
  const bool is_fine = map.shape()[2] * 4 >= input.size.width;
  const bool needs_probabilities =
      map.shape()[0] == 1 && !map.holds_integers() && !input.spec.activation;
  if (needs_probabilities && !map.cells_at_least(1.5F).empty()) return 0;
  return all_maps && (is_fine || input.tensors.size() == 1) ? 11 : 0;
}

std::vector<std::string> segmentation_variants(const DecoderInput& input) {
  const TensorReader map = input.finest_map("");
  if (map.shape()[0] > 1 || map.holds_integers()) return {""};
  // An arg-max may have been cast to floats.
  if (ColumnValues(map, 0, map.shape()[2]).whole) return {"", "activation: softmax\n"};
  return {input.holds_logits(map, 0) ? "activation: sigmoid\n" : ""};
}

const bool segmentation_added = register_decoder({
    .name = "segmentation",
    .output_kind = Decoder::OutputKind::attribute,
    .description = "A map with a channel for each class, a map of class numbers, or one channel of "
                   "probabilities with a threshold of 0.5.",
    .keys = {"activation"},
    .has_classes = true,
    .fit = segmentation_fit,
    .variants = segmentation_variants,
    .decode = decode_segmentation,
    .default_input =
        [](const DecoderInput& input) {
          return input.finest_map("").shape()[0] > 1 ? imagenet_input(input) : unit_input();
        },
});

}  // namespace
}  // namespace npu
