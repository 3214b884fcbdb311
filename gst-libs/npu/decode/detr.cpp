// SPDX-License-Identifier: LGPL-2.1-or-later
// DETR and its kin without their post-processing. Each query has a centre and a size in fractions,
// and a score for each class. Queries do not repeat each other, so there is no suppression.
#include <algorithm>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

struct Queries {
  TensorReader boxes, scores;
  int first_class;  ///< The column of `scores`.

  int classes() const { return scores.shape()[2] - first_class; }
};

std::optional<Queries> find_queries(const DecoderInput& input) {
  if (input.tensors.empty() || input.tensors.size() > 2) return std::nullopt;
  TensorReader boxes(input.tensors.front()), scores(input.tensors.back());
  if (input.tensors.size() == 1) {
    const auto [planes, rows, columns] = boxes.shape();
    if (planes != 1 || columns <= 4 || rows <= 1) return std::nullopt;
    return Queries{boxes, scores, 4};
  }
  // With four classes, the boxes are the table that has no logits.
  if (boxes.shape()[2] != 4 ||
      (scores.shape()[2] == 4 && !ColumnValues(boxes, 0, 4).are_probabilities()))
    std::swap(boxes, scores);
  const auto [planes, rows, classes] = scores.shape();
  if (planes != 1 || classes < 1 || boxes.shape() != TensorReader::Sides{1, rows, 4})
    return std::nullopt;
  return Queries{boxes, scores, 0};
}

Decoded decode_detr(const DecoderInput& input) {
  const std::optional<Queries> queries = find_queries(input);
  if (!queries) input.mismatch("Nx4 boxes with Nx(classes) scores, or Nx(4 + classes)");
  const Activation activation = input.spec.activation.value_or(
      queries->first_class > 0 ? Activation::none : Activation::sigmoid);
  // Under a softmax, the last class means "no object".
  const int classes = queries->classes() - (activation == Activation::softmax ? 1 : 0);
  if (classes < 1) input.mismatch("a class besides the last, which means no object");
  input.require_labels(classes);

  Detections detections(input.spec, 0.5F);
  detections.keep_overlaps();
  const TensorReader& scores = queries->scores;
  const int first = queries->first_class;
  if (activation == Activation::softmax) {
    std::vector<float> shares(classes + 1);
    for (int row = 0; row < scores.shape()[1]; ++row) {
      for (int i = 0; i <= classes; ++i) shares[i] = scores(0, row, first + i);
      const auto best = std::max_element(shares.begin(), shares.end() - 1);
      // No class can have a larger share than it has against "no object" alone.
      if (sigmoid(*best - shares.back()) < detections.threshold()) continue;
      softmax(shares);
      detections.offer(*best, {0, row, static_cast<int>(best - shares.begin())});
    }
  } else {
    detections.offer_table(scores, activation == Activation::sigmoid, 0, {first});
  }
  const Point unit = input.unit(Units::fractions);
  return detections.resolve(input, [&](Anchor anchor) {
    return box_from_centre(queries->boxes.row<4>(0, anchor.index), unit);
  });
}

int detr_fit(const DecoderInput& input) {
  const Queries queries = find_queries(input).value();
  const int rows = queries.boxes.shape()[1];
  const bool scores_fit = queries.first_class == 0 ||
                          ColumnValues(queries.scores, 4, queries.classes()).are_probabilities();
  if (rows > 1000 || rows % 50 != 0 || !scores_fit ||
      !ColumnValues(queries.boxes, 0, 4).are_probabilities())
    return 0;
  return queries.first_class == 0 ? 65 : 55;
}

std::vector<std::string> detr_variants(const DecoderInput& input) {
  const std::optional<Queries> queries = find_queries(input);
  if (!queries || queries->first_class > 0) return {""};
  const TensorReader& scores = queries->scores;
  if (ColumnValues(scores, 0, queries->classes()).are_probabilities())
    return {"activation: none\n"};
  return {ColumnValues(scores, queries->classes() - 1).mean > 0 ? "activation: softmax\n" : ""};
}

const bool detr_added = register_decoder({
    .name = "detr",
    .description = "N×4 centres and sizes in fractions with N×classes logits, as RT-DETR and "
                   "RF-DETR give, or Ultralytics' N×(4 + classes). With `activation: softmax`, as "
                   "for DETR itself, the last class means no object. The threshold is 0.5.",
    .keys = {"activation", "units"},
    .has_classes = true,
    .fit = detr_fit,
    .variants = detr_variants,
    .decode = decode_detr,
    .default_input =
        [](const DecoderInput& input) {
          if (input.spec.activation == Activation::softmax) return imagenet_input(input);
          return unit_input();
        },
});

}  // namespace
}  // namespace npu
