// SPDX-License-Identifier: LGPL-2.1-or-later
// Faster and Mask R-CNN, whole or in the three parts that an NPU can run. The box head and the mask
// head see a proposal as their whole input, so they do not need its position.
#include <algorithm>
#include <cmath>
#include <set>

#include "npu/decode/detections.h"
#include "npu/decode/masks.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

/// The number that torchvision and Detectron keep for each level at test time.
constexpr ptrdiff_t proposals_per_level = 1000;

/// Anchors are centred on their cell's corner, with their edges on whole pixels.
Box anchor_of(const DecoderInput& input, const AnchorLevel& level, int index) {
  const auto [cell, which] = std::div(index, static_cast<int>(level.sizes.size()));
  const Size grid = grid_of(input.size, level);
  const auto [y, x] = std::div(cell, grid.width);
  const Size step{input.size.width / grid.width, input.size.height / grid.height};
  const Point size = level.sizes[which];
  return Box::around({static_cast<float>(x * step.width), static_cast<float>(y * step.height)},
                     2 * std::nearbyint(size.x / 2), 2 * std::nearbyint(size.y / 2));
}

Decoded decode_proposals(const DecoderInput& input) {
  const std::vector<AnchorLevel>& levels = input.spec.anchors;
  if (levels.empty()) throw Error("the stage 'proposals' needs the key decoder.anchors");
  Detections detections(input.spec, 0, 300);
  std::vector<TensorReader> offsets;
  std::set<const uint8_t*> used;
  for (int level = 0; level < std::ssize(levels); ++level) {
    const Size grid = grid_of(input.size, levels[level]);
    const auto anchors = static_cast<int>(levels[level].sizes.size());
    const auto scores = input.map(grid, anchors), deltas = input.map(grid, 4 * anchors);
    if (!scores || !deltas) {
      input.mismatch(fmt::format("maps of {} and {} channels on a grid of {}", anchors, 4 * anchors,
                                 to_string(grid)));
    }
    offsets.push_back(*deltas);
    used.insert({scores->data(), deltas->data()});
    std::vector<std::pair<float, int>> best;
    for (int which = 0; which < anchors; ++which) {
      for (const auto& cell : scores->cells_at_least(logit(detections.threshold()), which)) {
        if (std::isnan(cell.value)) {
          detections.note_invalid();
        } else {
          best.emplace_back(-cell.value, (cell.row * grid.width + cell.column) * anchors + which);
        }
      }
    }
    const auto end = best.begin() + std::min(std::ssize(best), proposals_per_level);
    std::partial_sort(best.begin(), end, best.end());
    // Levels do not suppress each other.
    for (auto one = best.begin(); one != end; ++one)
      detections.offer(sigmoid(-one->first), {level, one->second, level});
  }
  Decoded decoded = detections.resolve(
      [&](Anchor anchor) {
        const TensorReader& map = offsets[anchor.level];
        const auto read = anchor_values(map, map.shape()[0] / 4, anchor.index);
        const Box box = offset_box(anchor_of(input, levels[anchor.level], anchor.index),
                                   {read(0), read(1), read(2), read(3)},
                                   input.spec.variances.value_or(std::array{1.F, 1.F}));
        return box.finite() ? box.intersection(Box::of(input.size)) : box;
      },
      [&](Anchor, Object& proposal) { proposal.label = input.label(0, "proposal"); });
  for (const Tensor& tensor : input.tensors) {
    if (!used.contains(tensor.data)) decoded.features.push_back(tensor);
  }
  if (decoded.features.empty()) input.mismatch("feature maps to pool from as well");
  return decoded;
}

Decoded decode_head(const DecoderInput& input) {
  std::vector<std::vector<float>> vectors;
  for (const Tensor& tensor : input.tensors) vectors.push_back(TensorReader(tensor).values());
  if (vectors.size() == 2 && vectors[1].size() != 4 * vectors[0].size() && vectors[1].size() != 4)
    std::swap(vectors[0], vectors[1]);
  if (vectors.size() != 2 || vectors[0].size() < 2 ||
      (vectors[1].size() != 4 * vectors[0].size() && vectors[1].size() != 4)) {
    input.mismatch("a score for each class, and four offsets for each or for all");
  }
  std::vector<float>& scores = vectors[0];
  if (input.spec.activation != Activation::none) softmax(scores);
  input.require_labels(scores.size());
  Detections detections(input.spec, 0.5F);
  for (int class_index = input.spec.background ? 1 : 0; class_index < std::ssize(scores);
       ++class_index) {
    detections.offer(scores[class_index],
                     {0, vectors[1].size() == 4 ? 0 : 4 * class_index, class_index});
  }
  Decoded decoded = detections.resolve(input, [&](Anchor anchor) {
    const float* at = &vectors[1][anchor.index];
    return offset_box(Box::of(input.size), {at[0], at[1], at[2], at[3]},
                      input.spec.variances.value_or(std::array{0.1F, 0.2F}));
  });
  decoded.refines = true;
  return decoded;
}

Decoded decode_mask(const DecoderInput& input) {
  if (input.tensors.size() != 1) input.mismatch("a map with a channel for each class");
  const TensorReader planes = input.as_map(input.tensors[0]);
  const int plane = planes.shape()[0] == 1 ? 0
                    : input.subject        ? input.subject->class_index.value_or(-1)
                                           : -1;
  if (plane < 0 || plane >= planes.shape()[0]) {
    throw Error(
        "it has masks for {} classes, and the crop is of none of them. Put it after the head.",
        planes.shape()[0]);
  }
  return {.mask = mask_of(planes, plane, Box::of(input.size),
                          input.spec.activation != Activation::none)};
}

Decoded decode_rcnn(const DecoderInput& input) {
  switch (input.spec.stage) {
    case RcnnStage::proposals: return decode_proposals(input);
    case RcnnStage::head: return decode_head(input);
    case RcnnStage::mask: return decode_mask(input);
    case RcnnStage::whole: break;
  }
  if (auto decoded = decode_box_lists(input, Units::pixels)) return std::move(*decoded);
  input.mismatch("Nx4 boxes, N labels, N scores and perhaps N masks; or set decoder.stage");
}

std::vector<std::string> rcnn_labels(const DecoderSpec& spec) {
  if (spec.stage == RcnnStage::mask) return {};
  if (spec.stage == RcnnStage::proposals)
    return {spec.labels.empty() ? "proposal" : spec.labels[0]};
  return class_labels(spec);
}

const bool rcnn_added = register_decoder({
    .name = "rcnn",
    .description =
        "Lists of boxes, labels, scores and optionally masks, or one of the three parts that "
        "`stage` names. The threshold is 0.5. Proposals have no threshold, and a `top-k` of 300.",
    .keys = {"activation", "anchors", "background", "corners", "stage", "units", "variances"},
    .has_classes = true,
    .decode = decode_rcnn,
    .labels = rcnn_labels,
});

}  // namespace
}  // namespace npu
