// SPDX-License-Identifier: LGPL-2.1-or-later
// The models that answer with one map of their input.
#include <cmath>

#include "npu/decode/decoder.h"

namespace npu {
namespace {

constexpr int max_classes = 256;

/// Of several, as of a model with auxiliary or successive outputs, the last of the finest.
TensorReader finest_map(const DecoderInput& input, const char* expected) {
  std::optional<TensorReader> best;
  const auto cells = [](const TensorReader& map) { return map.shape()[1] * map.shape()[2]; };
  for (const Tensor& tensor : input.tensors) {
    const TensorReader map = input.as_map(tensor);
    // A detector's table is far from the input's proportions.
    const double distortion =
        1.0 * map.shape()[2] * input.size.height / map.shape()[1] / input.size.width;
    if (map.shape()[1] > 1 && map.shape()[0] > 0 && cells(map) > 1 && distortion > 0.33 &&
        distortion < 3 && (!best || cells(map) >= cells(*best)))
      best = map;
  }
  if (!best) input.mismatch(expected);
  return *best;
}

template <class Cell>
Grid<Cell> grid_over(const DecoderInput& input, const TensorReader& map, std::vector<Cell> cells) {
  const Size size{map.shape()[2], map.shape()[1]};
  return {size, std::make_shared<std::vector<Cell>>(std::move(cells)),
          Affine::between(Box::of(size), Box::of(input.size))};
}

/// One row's classes. Logits and probabilities have the same winner, so neither takes an exp.
void classify_row(const DecoderInput& input, const TensorReader& map, int y, std::span<float> best,
                  uint8_t* classes) {
  const int width = map.shape()[2];
  for (int x = 0; x < width; ++x) best[x] = map(0, y, x);
  for (int channel = 1; channel < map.shape()[0]; ++channel) {
    for (int x = 0; x < width; ++x) {
      const float value = map(channel, y, x);
      classes[x] = value > best[x] ? channel : classes[x];
      best[x] = std::max(best[x], value);
    }
  }
  if (map.shape()[0] > 1) return;
  const bool numbered = map.holds_integers() || input.spec.activation == Activation::softmax;
  const float threshold = input.spec.threshold.value_or(0.5F);
  const float bar = input.spec.activation == Activation::sigmoid ? logit(threshold) : threshold;
  for (int x = 0; x < width; ++x) {
    if (numbered && best[x] >= max_classes)
      throw Error("it gives the class {}, past the limit of {}", best[x], max_classes - 1);
    classes[x] = numbered ? (best[x] > 0 ? static_cast<uint8_t>(best[x]) : 0) : best[x] >= bar;
  }
}

}  // namespace

Decoded decode_segmentation(const DecoderInput& input) {
  const TensorReader map = finest_map(input, "a map of classes, or one with a channel for each");
  const auto [channels, height, width] = map.shape();
  if (channels > max_classes)
    throw Error("it has {} classes, past the limit of {}", channels, max_classes);
  if (channels > 1) input.require_labels(channels);
  std::vector<uint8_t> classes(static_cast<size_t>(height) * width);
  std::vector<float> best(width);
  Decoded decoded;
  for (int y = 0; y < height; ++y) {
    classify_row(input, map, y, best, &classes[static_cast<size_t>(y) * width]);
    decoded.invalid |= std::isnan(best[0]);
  }
  if (!decoded.invalid)
    decoded.attribute =
        Segmentation{grid_over(input, map, std::move(classes)), Box::of(input.size)};
  return decoded;
}

Decoded decode_heatmaps(const DecoderInput& input) {
  const TensorReader map = finest_map(input, "a map with a channel for each keypoint");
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
    // A quarter of a cell towards the higher neighbour.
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

Decoded decode_flow(const DecoderInput& input) {
  const char* expected = "a map of two channels";
  const TensorReader map = finest_map(input, expected);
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
  return {.attribute = Flow{grid_over(input, map, std::move(vectors)), whole}};
}

}  // namespace npu
