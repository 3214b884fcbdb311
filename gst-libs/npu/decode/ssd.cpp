// SPDX-License-Identifier: LGPL-2.1-or-later
// SSD has three forms: tables of scores and boxes with a row for each prior, Caffe's
// DetectionOutput, and TensorFlow's finished lists. In the tables, boxes are offsets if the card
// has anchors, and corners otherwise.
#include <cmath>
#include <limits>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

using Anchor = Detections::Anchor;

int64_t priors_in(const DecoderInput& input, const AnchorLevel& level) {
  const Size grid = grid_of(input.size, level);
  return int64_t{grid.width} * grid.height * std::ssize(level.sizes);
}

/// Rows are ordered by level, then grid row, then column, then size.
Box prior_of(const DecoderInput& input, int64_t row) {
  auto level = input.spec.anchors.begin();
  for (; row >= priors_in(input, *level); ++level) row -= priors_in(input, *level);
  const auto [cell, which] = std::div(static_cast<int>(row), static_cast<int>(level->sizes.size()));
  const auto [y, x] = std::div(cell, grid_of(input.size, *level).width);
  const Point step = step_of(input.size, *level), size = level->sizes[which];
  return Box::around(
      {(static_cast<float>(x) + 0.5F) * step.x, (static_cast<float>(y) + 0.5F) * step.y}, size.x,
      size.y);
}

void offer_scores(const DecoderInput& input, const TensorReader& scores, Detections& detections) {
  const int first = input.spec.background && scores.shape()[2] > 1 ? 1 : 0;
  const Activation activation = input.spec.activation.value_or(Activation::none);
  const float threshold = detections.threshold();
  input.require_labels(scores.shape()[2] - first);
  if (activation != Activation::softmax) {
    const bool logits = activation == Activation::sigmoid;
    for (const auto& cell :
         scores.cells_at_least(logits ? logit(threshold) : threshold, 0, {}, {first})) {
      detections.offer(logits ? sigmoid(cell.value) : cell.value,
                       {0, cell.row, cell.column - first});
    }
    return;
  }
  // A class can reach the threshold only if its logit minus the background's is at least
  // log(threshold).
  const float min_logit_margin =
      first == 1 ? std::log(threshold) : -std::numeric_limits<float>::infinity();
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

Box corners_of(const DecoderInput& input, const TensorReader& table, int row, int column) {
  const Box whole = Box::of(input.size);
  const Point unit =
      input.spec.units == Units::pixels ? Point{1, 1} : Point{whole.width, whole.height};
  const int x = input.spec.corners == Corners::xyxy ? 0 : 1;
  const auto at = [&](int i) { return table(0, row, column + i); };
  return between_corners(at(x) * unit.x, at(1 - x) * unit.y, at(2 + x) * unit.x,
                         at(3 - x) * unit.y);
}

std::optional<Decoded> decode_ssd_tables(const DecoderInput& input) {
  if (input.tensors.size() != 2) return std::nullopt;
  // With four classes the two tensors have the same shape, so the boxes must come first.
  for (const int first : {0, 1}) {
    const auto rows = static_cast<int>(input.tensors[first].info.elements() / 4);
    const Tensor& other = input.tensors[1 - first];
    const auto boxes = TensorReader::shaped(input.tensors[first], {1, rows, 4});
    const auto scores = TensorReader::shaped(
        other, {1, rows, static_cast<int>(other.info.elements() / std::max(rows, 1))});
    if (!boxes || !scores) continue;

    int64_t priors = 0;
    for (const AnchorLevel& level : input.spec.anchors) priors += priors_in(input, level);
    if (priors != 0 && priors != rows) {
      throw Error("decoder.anchors gives {} priors for an input of {}, but the model has {}",
                  priors, to_string(input.size), rows);
    }
    Detections detections(input.spec, 0.5F, 200);
    offer_scores(input, *scores, detections);
    const int x = input.spec.corners == Corners::xyxy ? 0 : 1;
    return detections.resolve(input, [&](Anchor anchor) {
      if (priors == 0) return corners_of(input, *boxes, anchor.index, 0);
      const auto at = [&](int column) { return (*boxes)(0, anchor.index, column); };
      return offset_box(prior_of(input, anchor.index), {at(x), at(1 - x), at(2 + x), at(3 - x)},
                        input.spec.variances.value_or(std::array{0.1F, 0.2F}));
    });
  }
  return std::nullopt;
}

/// Each row holds an image index, class, score and corners. A negative image index ends the list.
std::optional<Decoded> decode_detection_output(const DecoderInput& input) {
  if (input.tensors.size() != 1) return std::nullopt;
  const auto rows = static_cast<int>(input.tensors[0].info.elements() / 7);
  const auto table = TensorReader::shaped(input.tensors[0], {1, rows, 7});
  if (!table) return std::nullopt;
  Detections detections(input.spec, 0.5F);
  detections.keep_overlaps();
  for (int row = 0; row < rows && !((*table)(0, row, 0) < 0); ++row) {
    const float kind = (*table)(0, row, 1) - (input.spec.background ? 1 : 0);
    if (std::isnan(kind)) detections.note_invalid();
    if (kind >= 0 && kind < 1e6F)
      detections.offer((*table)(0, row, 2), {0, row, static_cast<int>(kind)});
  }
  return detections.resolve(
      input, [&](Anchor anchor) { return corners_of(input, *table, anchor.index, 3); });
}

Decoded decode_ssd(const DecoderInput& input) {
  if (auto decoded = decode_ssd_tables(input)) return std::move(*decoded);
  if (auto decoded = decode_detection_output(input)) return std::move(*decoded);
  if (auto decoded = decode_finished(input, Units::fractions)) return std::move(*decoded);
  input.mismatch("Nx4 boxes with NxC scores, or Nx7, or Nx4 boxes with N labels and N scores");
}

const bool ssd_added = register_decoder({
    .name = "ssd",
    .description =
        "N×4 boxes and N×classes scores. The boxes are offsets if the card has `anchors`, and "
        "otherwise corners in fractions. It also reads Caffe's N×7 table, and lists of boxes, "
        "labels and scores. The threshold is 0.5, and `top-k` is 200.",
    .keys = {"activation", "anchors", "background", "corners", "units", "variances"},
    .has_classes = true,
    .fit = [](const DecoderInput& /*input*/) { return 60; },
    .decode = decode_ssd,
    .labels = class_labels,
    .default_input = [](const DecoderInput& /*input*/) { return centred_input(); },
});

}  // namespace
}  // namespace npu
