// SPDX-License-Identifier: LGPL-2.1-or-later
// SSD has three forms: tables of scores and boxes with a row for each prior, Caffe's
// DetectionOutput, and TensorFlow's finished lists. In the tables, boxes are offsets if the card
// has anchors, and corners otherwise.
#include <cmath>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

void offer_scores(const DecoderInput& input, const TensorReader& scores, Detections& detections) {
  const int first = input.spec.background && scores.shape()[2] > 1 ? 1 : 0;
  const Activation activation = input.spec.activation.value_or(Activation::none);
  input.require_labels(scores.shape()[2] - first);
  if (activation != Activation::softmax)
    return detections.offer_table(scores, activation == Activation::sigmoid, 0, {first});
  // A class can reach the threshold only if its logit minus the background's is at least
  // log(threshold).
  const float min_logit_margin = first == 1 ? std::log(detections.threshold()) : -INFINITY;
  std::vector<float> values(scores.shape()[2]);
  for (int row = 0; row < scores.shape()[1]; ++row) {
    for (int column = 0; column < std::ssize(values); ++column)
      values[column] = scores(0, row, column);
    if (*std::max_element(values.begin() + first, values.end()) - values[0] < min_logit_margin)
      continue;
    softmax(values);
    for (int column = first; column < std::ssize(values); ++column)
      detections.offer(values[column], {0, row, column - first});
  }
}

struct SsdTables {
  TensorReader boxes, scores;
};

std::optional<SsdTables> find_ssd_tables(const DecoderInput& input) {
  if (input.tensors.size() != 2) return std::nullopt;
  // With four classes the two tensors have the same shape, so the boxes must come first.
  for (const int first : {0, 1}) {
    const auto rows = static_cast<int>(input.tensors[first].info.elements() / 4);
    const Tensor& other = input.tensors[1 - first];
    const auto classes = static_cast<int>(other.info.elements() / std::max(rows, 1));
    const auto boxes = TensorReader::shaped(input.tensors[first], {1, rows, 4});
    if (!boxes) continue;
    if (const auto scores = TensorReader::shaped(other, {1, rows, classes}))
      return SsdTables{*boxes, *scores};
    // PaddleDetection has a row of scores for each class.
    if (const auto scores = TensorReader::shaped(other, {1, classes, rows}))
      return SsdTables{*boxes, scores->transposed()};
  }
  return std::nullopt;
}

std::optional<Decoded> decode_ssd_tables(const DecoderInput& input) {
  const std::optional<SsdTables> tables = find_ssd_tables(input);
  if (!tables) return std::nullopt;
  const TensorReader& boxes = tables->boxes;
  const Anchors priors(input.size, input.spec.anchors);
  if (priors.count() != 0 && priors.count() != boxes.shape()[1]) {
    throw Error("decoder.anchors gives {} priors for an input of {}, but the model has {}",
                priors.count(), to_string(input.size), boxes.shape()[1]);
  }
  Detections detections(input.spec, 0.5F, 200);
  offer_scores(input, tables->scores, detections);
  return detections.resolve(input, [&](Anchor anchor) {
    const std::array<float, 4> values = x_first(boxes.row<4>(0, anchor.index), input.spec.corners);
    if (priors.count() == 0) return box_from_corners(values, input.unit(Units::fractions));
    return offset_box(priors.at(anchor.index).box(), values,
                      input.spec.variances.value_or(std::array{0.1F, 0.2F}));
  });
}

/// Each row holds an image index, class, score and corners. A negative image index ends the list.
std::optional<Decoded> decode_detection_output(const DecoderInput& input) {
  if (input.tensors.size() != 1) return std::nullopt;
  const auto rows = static_cast<int>(input.tensors[0].info.elements() / 7);
  const auto table = TensorReader::shaped(input.tensors[0], {1, rows, 7});
  if (!table) return std::nullopt;
  if (input.spec.background) input.skip_background_label();
  Detections detections(input.spec, 0.5F);
  detections.keep_overlaps();
  for (int row = 0; row < rows; ++row) {
    const auto [image, number, score] = table->row<3>(0, row);
    if (image < 0) break;
    detections.offer_numbered(score, row, input.spec.background ? number - 1 : number);
  }
  return detections.resolve(input, [&](Anchor anchor) {
    const auto at = [&](int i) { return (*table)(0, anchor.index, 3 + i); };
    return box_from_corners(x_first({at(0), at(1), at(2), at(3)}, input.spec.corners),
                            input.unit(Units::fractions));
  });
}

Decoded decode_ssd(const DecoderInput& input) {
  if (auto decoded = decode_ssd_tables(input)) return std::move(*decoded);
  if (auto decoded = decode_detection_output(input)) return std::move(*decoded);
  if (auto decoded = decode_box_lists(input, Units::fractions)) return std::move(*decoded);
  input.mismatch("Nx4 boxes with NxC scores, or Nx7, or Nx4 boxes with N labels and N scores");
}

int ssd_fit(const DecoderInput& input) {
  if (input.tensors.size() > 1) return 60;
  const TensorReader table(input.tensors[0]);
  if (table.shape()[2] != 7) return 0;
  return ColumnValues(table, 0).high <= 0 && ColumnValues(table, 1).whole ? 60 : 0;
}

std::vector<std::string> ssd_variants(const DecoderInput& input) {
  const std::string pixels = "units: pixels\n", yxyx = "corners: yxyx\n";
  const std::optional<SsdTables> tables = find_ssd_tables(input);
  if (!tables) {
    // Lists with a count are usually TensorFlow's.
    if (input.tensors.size() == 1) return {""};
    if (input.tensors.size() == 3) return {pixels, "", yxyx, yxyx + pixels};
    return {yxyx, pixels, "", yxyx + pixels};
  }
  const auto [planes, rows, classes] = tables->scores.shape();
  if (rows == 0 || classes == 0) return {};
  // On a blank picture, a class for the background has the best score.
  const ColumnValues all(tables->scores, 0, classes), first(tables->scores, 0);
  const bool has_background = first.mean > (all.are_probabilities() ? 0.5F : all.mean + 1);
  std::string scores = has_background || classes == 1 ? "" : "background: false\n";
  if (!all.are_probabilities())
    scores += has_background ? "activation: softmax\n" : "activation: sigmoid\n";
  // Corners follow their priors across the input, and offsets stay around 0.
  static const std::vector<AnchorLevel> ultra_light{{8, {}, {{10, 10}, {16, 16}, {24, 24}}},
                                                    {16, {}, {{32, 32}, {48, 48}}},
                                                    {32, {}, {{64, 64}, {96, 96}}},
                                                    {64, {}, {{128, 128}, {192, 192}, {256, 256}}}};
  const ColumnValues near(tables->boxes, 0, 2), far(tables->boxes, 2, 2);
  if (far.low < 0 || far.mean <= near.mean) return {scores + anchors_key(ultra_light)};
  return combined({scores + (far.mean > 2 ? pixels : "")}, {"", yxyx});
}

const bool ssd_added = register_decoder({
    .name = "ssd",
    .description =
        "N×4 boxes and N×classes scores. The boxes are offsets if the card has `anchors`, and "
        "otherwise corners in fractions. It also reads Caffe's N×7 table, and lists of boxes, "
        "labels and scores. The threshold is 0.5, and `top-k` is 200.",
    .keys = {"activation", "anchors", "background", "corners", "units", "variances"},
    .has_classes = true,
    .fit = ssd_fit,
    .variants = ssd_variants,
    .decode = decode_ssd,
    .default_input =
        [](const DecoderInput& input) {
          if (input.spec.units != Units::pixels) return centred_input();
          return unit_input();
        },
});

}  // namespace
}  // namespace npu
