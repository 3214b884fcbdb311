// SPDX-License-Identifier: LGPL-2.1-or-later
// YOLOv8 and its successors, which have no objectness. The output is one table with a column for
// each anchor, plus a map of prototypes if the model has masks. A model truncated for an NPU gives
// a map of boxes and a map of classes for each stride, and a map of mask weights if it has masks.
#include <algorithm>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

using Anchor = Detections::Anchor;

constexpr float ultralytics_threshold = 0.25F;
constexpr int ultralytics_top_k = 300;

/// Keeps only the best cell of each column. Rows are classes, and columns are anchors.
std::vector<TensorReader::Cell> best_of_each_column(std::vector<TensorReader::Cell> cells,
                                                    int columns) {
  std::vector<int> best(columns, -1);
  int kept = 0;
  for (const TensorReader::Cell cell : cells) {
    int& slot = best[cell.column];
    if (slot < 0) cells[slot = kept++] = cell;
    if (!(cell.value <= cells[slot].value)) cells[slot] = cell;
  }
  cells.resize(kept);
  return cells;
}

/// The prototypes' weighted sum, over the box alone. Levels are logits, since those are what is
/// interpolated in training.
Mask combine(const TensorReader& prototypes, std::span<const float> weights, const Box& box,
             Size input) {
  const Size grid{prototypes.shape()[2], prototypes.shape()[1]};
  const Affine to_cells = Affine::between(Box::of(input), Box::of(grid));
  const Box cells = to_cells(box);
  Rect part = Box::around(cells.centre(), cells.width + 2, cells.height + 2).pixels_in(grid);
  if (part.empty()) part = {0, 0, 1, 1};
  std::vector<uint8_t> levels;
  std::vector<float> sums(part.width);
  for (int y = part.y; y < part.bottom(); ++y) {
    std::ranges::fill(sums, 0);
    for (int i = 0; i < std::ssize(weights); ++i) {
      for (int x = 0; x < part.width; ++x) sums[x] += weights[i] * prototypes(i, y, part.x + x);
    }
    for (const float sum : sums)
      levels.push_back(sum > -16 ? static_cast<uint8_t>(std::min(128 + 8 * sum, 255.F)) : 0);
  }
  return {part.size(), std::make_shared<std::vector<uint8_t>>(std::move(levels)),
          Affine::translation(part.x, part.y).then(to_cells.inverse())};
}

std::optional<Decoded> decode_anchor_free_table(const DecoderInput& input) {
  std::optional<TensorReader> table, prototypes;
  for (const Tensor& tensor : input.tensors) {
    const TensorReader reader(tensor);
    const auto [planes, rows, columns] = reader.shape();
    if (planes > 1) prototypes = input.as_map(tensor);
    if (planes == 1) table = rows <= columns ? reader : reader.transposed();
  }
  if (!table || input.tensors.size() != (prototypes ? 2 : 1)) return std::nullopt;
  int anchors = 0;
  for (int stride = 8; stride <= 64 && anchors < table->shape()[2]; stride *= 2) {
    anchors += grid_of(input.size, stride).width * grid_of(input.size, stride).height;
  }
  std::vector<float> weights(prototypes ? prototypes->shape()[0] : 0);
  const int classes = table->shape()[1] - 4 - static_cast<int>(weights.size());
  if (classes < 1 || anchors != table->shape()[2]) return std::nullopt;
  input.require_labels(classes);

  Detections detections(input.spec, ultralytics_threshold, ultralytics_top_k);
  for (const auto& cell : best_of_each_column(
           table->cells_at_least(detections.threshold(), 0, {4, 4 + classes}, {}), anchors)) {
    detections.offer(cell.value, {0, cell.column, cell.row - 4});
  }
  const Box whole = Box::of(input.size);
  const Point unit =
      input.spec.units == Units::fractions ? Point{whole.width, whole.height} : Point{1, 1};
  Decoded decoded = detections.resolve(
      input,
      [&](Anchor anchor) {
        const auto at = [&](int row) { return (*table)(0, row, anchor.index); };
        return Box::around({at(0) * unit.x, at(1) * unit.y}, at(2) * unit.x, at(3) * unit.y);
      },
      [&](Anchor anchor, Object& object) {
        for (int i = 0; i < std::ssize(weights); ++i)
          weights[i] = (*table)(0, 4 + classes + i, anchor.index);
        if (prototypes) object.mask = combine(*prototypes, weights, object.box, input.size);
      });
  if (decoded.objects.empty()) {
    decoded.score_step =
        quantisation_step(input.tensors[input.tensors[0].data == table->data() ? 0 : 1]);
  }
  return decoded;
}

/// The maps of one stride.
struct Head {
  TensorReader boxes, scores;
  std::optional<TensorReader> mask_weights;
};

/// The mean of a map's first row.
float level_of(const TensorReader& map) {
  float sum = 0;
  for (int channel = 0; channel < map.shape()[0]; ++channel) {
    for (int x = 0; x < map.shape()[2]; ++x) sum += map(channel, 0, x);
  }
  return sum / static_cast<float>(map.shape()[0] * map.shape()[2]);
}

/// Rockchip's exports give boxes, scores, the scores' sum and then the mask weights. D-Robotics'
/// give the scores first, and no sum. A box has 16 or 17 steps for each edge, or plain distances.
std::optional<Head> find_head(std::vector<TensorReader> maps, int mask_channels) {
  const auto channels_of = [](const TensorReader& map) { return map.shape()[0]; };
  std::optional<TensorReader> weights;
  for (size_t i = maps.size(); i-- > 0 && !weights;) {
    if (channels_of(maps[i]) != mask_channels) continue;
    weights = maps[i];
    maps.erase(maps.begin() + static_cast<ptrdiff_t>(i));
  }
  if (maps.size() < 2 || (mask_channels > 0 && !weights)) return std::nullopt;
  constexpr std::array box_channels{64, 68, 4};
  for (const int channels : box_channels) {
    const auto boxes = std::ranges::find(maps, channels, channels_of);
    if (boxes == maps.end()) continue;
    Head head{*boxes, maps[boxes == maps.begin() ? 1 : 0], weights};
    // Any other map beside such small boxes shows that the model is of another family.
    if (channels != 64 && maps.size() > (maps.size() > 2 && channels_of(maps[2]) == 1 ? 3U : 2U))
      return std::nullopt;
    // If either could be the boxes, they are the map with the larger values.
    if (std::ranges::count(box_channels, channels_of(head.scores)) > 0 &&
        level_of(head.scores) > level_of(head.boxes) + 0.5F)
      std::swap(head.boxes, head.scores);
    return head;
  }
  return std::nullopt;
}

/// In cells. With several steps for each edge, it is the mean of their distribution.
float edge_distance(const TensorReader& boxes, int edge, int row, int column) {
  const int steps = boxes.shape()[0] / 4;
  if (steps == 1) return boxes(edge, row, column);
  std::array<float, 17> shares{};
  for (int i = 0; i < steps; ++i) shares[i] = boxes(edge * steps + i, row, column);
  softmax(std::span(shares).first(steps));
  float mean = 0;
  for (int i = 0; i < steps; ++i) mean += static_cast<float>(i) * shares[i];
  return mean;
}

std::optional<Decoded> decode_anchor_free_maps(const DecoderInput& input) {
  const std::vector<TensorReader> prototypes = input.maps(grid_of(input.size, 4));
  std::vector<float> weights(prototypes.size() == 1 ? prototypes[0].shape()[0] : 0);
  Detections detections(input.spec, ultralytics_threshold, ultralytics_top_k);
  std::vector<Head> heads;
  bool logits = true;
  for (int level = 0; level < 3; ++level) {
    const Size grid = grid_of(input.size, 8 << level);
    const std::optional<Head> head = find_head(input.maps(grid), static_cast<int>(weights.size()));
    if (!head) return std::nullopt;
    const TensorReader& scores = heads.emplace_back(*head).scores;
    input.require_labels(scores.shape()[0]);
    if (level == 0) logits = input.holds_logits(scores, 0);
    std::vector<TensorReader::Cell> cells;
    for (int kind = 0; kind < scores.shape()[0]; ++kind) {
      for (const auto& cell : scores.cells_at_least(
               logits ? logit(detections.threshold()) : detections.threshold(), kind)) {
        cells.push_back({kind, cell.row * grid.width + cell.column, cell.value});
      }
    }
    for (const auto& cell : best_of_each_column(std::move(cells), grid.width * grid.height)) {
      detections.offer(logits ? sigmoid(cell.value) : cell.value, {level, cell.column, cell.row});
    }
  }
  const auto cell_of = [&](Anchor anchor) {
    return std::div(anchor.index, heads[anchor.level].boxes.shape()[2]);
  };
  return detections.resolve(
      input,
      [&](Anchor anchor) {
        const std::div_t cell = cell_of(anchor);
        const auto distance = [&](int edge) {
          return edge_distance(heads[anchor.level].boxes, edge, cell.quot, cell.rem);
        };
        return Affine::translation(cell.rem + 0.5, cell.quot + 0.5)
            .then(Affine::scaling(8 << anchor.level, 8 << anchor.level))(
                between_corners(-distance(0), -distance(1), distance(2), distance(3)));
      },
      [&](Anchor anchor, Object& object) {
        const std::optional<TensorReader>& map = heads[anchor.level].mask_weights;
        if (!map) return;
        const std::div_t cell = cell_of(anchor);
        for (int i = 0; i < std::ssize(weights); ++i) weights[i] = (*map)(i, cell.quot, cell.rem);
        object.mask = combine(prototypes[0], weights, object.box, input.size);
      });
}

Decoded decode_yolov8(const DecoderInput& input) {
  if (auto decoded = input.tensors.size() <= 2 ? decode_anchor_free_table(input)
                                               : decode_anchor_free_maps(input))
    return std::move(*decoded);
  input.mismatch(
      fmt::format("1x(4 + classes)xN with a column for each cell at strides 8, 16 and 32 of {}, "
                  "and perhaps prototypes; or maps of "
                  "boxes (64, 68 or 4 channels) and of the classes at those strides",
                  to_string(input.size)));
}

const bool yolov8_added = register_decoder({
    .name = "yolov8",
    .description = "A table of (4 + classes)×N, with mask weights and prototypes if the model has "
                   "them. It also reads the maps that NPU exports of YOLOv6, v8, 11 and 26 give at "
                   "strides 8, 16 and 32: "
                   "boxes of 64, 68 or 4 channels, classes, and perhaps mask weights. The "
                   "threshold is 0.25, and `top-k` is 300.",
    .keys = {"activation", "units"},
    .has_classes = true,
    .fit =
        [](const DecoderInput& input) {
          const Shape& shape = input.tensors[0].info.shape;
          const bool has_maps = shape.size() == 4 && input.tensors.size() >= 6;
          return has_maps || (shape.size() == 3 && shape[1] < shape[2]) ? 80 : 0;
        },
    .decode = decode_yolov8,
    .labels = class_labels,
    .default_input = ultralytics_input,
});

}  // namespace
}  // namespace npu
