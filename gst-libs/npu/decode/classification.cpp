// SPDX-License-Identifier: LGPL-2.1-or-later
// A model that gives a score for each class.
#include <algorithm>
#include <numeric>

#include "npu/decode/registry.h"

namespace npu {
namespace {

/// The tolerances allow for probabilities that were quantised.
bool are_probabilities(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return value >= 0 && value <= 1.001F; }) &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 0.25;
}

Decoded decode_classification(const DecoderInput& input) {
  std::vector<float> scores = input.only_vector("1x1000");
  if (!all_finite(scores)) return {.invalid = true};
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

const bool classification_added = register_decoder({
    .name = "classification",
    .output_kind = Decoder::OutputKind::attribute,
    .description = "One vector of scores. Softmax is applied unless they are already "
                   "probabilities. `top-k` is 5 for a frame and 1 for an object.",
    .keys = {"activation"},
    .has_classes = true,
    .fit =
        [](const DecoderInput& input) {
          const std::vector<float> scores = input.only_vector("");
          return scores.size() == 1 ? 0 : are_probabilities(scores) ? 50 : 30;
        },
    .decode = decode_classification,
    .default_input = imagenet_input,
});

}  // namespace
}  // namespace npu
