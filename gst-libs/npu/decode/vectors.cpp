// SPDX-License-Identifier: LGPL-2.1-or-later
// The models that answer with one vector.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "npu/decode/decoder.h"

namespace npu {
namespace {

bool finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

/// The slack is for probabilities that were quantised.
bool are_probabilities(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return value >= 0 && value <= 1.001F; }) &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 0.25;
}

}  // namespace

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

Decoded decode_classification(const DecoderInput& input) {
  std::vector<float> scores = input.only_vector("1x1000");
  if (!finite(scores)) return {.invalid = true};
  const Activation usual =
      scores.size() == 1 || are_probabilities(scores) ? Activation::none : Activation::softmax;
  if (input.spec.activation.value_or(usual) == Activation::softmax) softmax(scores);
  if (input.spec.activation == Activation::sigmoid)
    std::ranges::transform(scores, scores.begin(), sigmoid);
  // TensorFlow's ImageNet models put a background class first.
  if (scores.size() == 1001 && input.spec.labels.size() != 1001) scores.erase(scores.begin());
  if (scores.size() == 1 && input.spec.labels.size() == 2)
    throw Error(
        "the model gives one score, so it takes one label: keep the one that a high score means");
  input.require_labels(scores.size());

  std::vector<int> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const size_t wanted = input.spec.top_k.value_or(input.subject ? 1 : 5);
  const auto end = wanted == 0 || wanted > order.size()
                       ? order.end()
                       : order.begin() + static_cast<ptrdiff_t>(wanted);
  std::partial_sort(order.begin(), end, order.end(), [&](int a, int b) {
    return std::pair(scores[a], b) > std::pair(scores[b], a);
  });
  std::vector<Class> classes;
  for (auto index = order.begin();
       index != end && (!input.spec.threshold || scores[*index] >= *input.spec.threshold);
       ++index) {
    classes.push_back({*index, input.label(*index), scores[*index]});
  }
  if (classes.empty()) return {};
  return {.attribute = std::move(classes)};
}

Decoded decode_regression(const DecoderInput& input) {
  std::vector<float> values = input.only_vector("1x1");
  for (float& value : values) value = value * input.spec.scale + input.spec.offset;
  if (!finite(values)) return {.invalid = true};
  return {.attribute = std::move(values)};
}

Decoded decode_landmarks(const DecoderInput& input) {
  const std::vector<TensorReader> tables =
      input.tensors.size() == 1
          ? input.tables(static_cast<int>(input.tensors[0].info.elements() / 2), 2)
          : std::vector<TensorReader>();
  const std::vector<float> values =
      tables.empty() ? input.only_vector("1x212") : tables[0].values();
  if (values.size() % 2 != 0) input.mismatch("an x and a y for each point");
  if (!finite(values)) return {.invalid = true};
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

}  // namespace npu
