// SPDX-License-Identifier: LGPL-2.1-or-later
// The YOLOs that have an objectness score: v3, v5 and X. Each anchor has four numbers for its box,
// that objectness, and a score for each class. They come as tables with a row for each anchor, or
// from an NPU as a raw feature map for each stride.
#include <algorithm>
#include <cmath>
#include <functional>

#include "npu/decode/detections.h"
#include "npu/decode/masks.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

constexpr float default_threshold = 0.25F;
constexpr int default_top_k = 300, first_class = 5;

/// Returns the best class of one anchor and its raw score. `read(i)` is the score of class i.
template <class Read>
std::pair<int, float> best_class(int classes, const Read& read) {
  std::pair best(0, read(0));
  for (int i = 1; i < classes; ++i) {
    if (const float score = read(i); score > best.second) best = {i, score};
  }
  return best;
}

/// `multiplied` says that class scores already include the objectness. Keypoints of two values come
/// before the classes, as in YOLOv5-Face, and those of three after them, as in YOLOv7-Pose.
Decoded decode_tables(const DecoderInput& input, bool multiplied, const char* expected,
                      const std::function<Box(int row, std::array<float, 4>)>& box_of) {
  Detections detections(input.spec, default_threshold, default_top_k);
  const KeypointLayout& keypoints = input.spec.keypoints;
  const bool has_masks = input.tensors.size() == 2 && TensorReader(input.tensors[1]).shape()[0] > 1;
  const auto prototypes = has_masks ? std::optional(input.as_map(input.tensors[1])) : std::nullopt;
  const int extras = keypoints.size() + (has_masks ? prototypes->shape()[0] : 0);
  const int first = first_class + (keypoints.values == 2 ? keypoints.size() : 0);
  int classes = 0;
  std::vector<TensorReader> tables;
  for (const Tensor& tensor : has_masks ? input.tensors.first(1) : input.tensors) {
    const TensorReader& table = tables.emplace_back(tensor);
    const auto [planes, rows, values] = table.shape();
    classes = values - first_class - extras;
    // A transposed table has more values than rows, but so has that of a very small input.
    const Size cells = grid_of(input.size, 8);
    const bool is_transposed = rows < values && rows < cells.width * cells.height;
    if (planes != 1 || classes < 1 || is_transposed || values != tables[0].shape()[2])
      input.mismatch(expected);
    input.require_labels(classes);
    for (const auto& cell : table.cells_at_least(detections.threshold(), 0, {}, {4, 5})) {
      const auto [class_index, score] =
          best_class(classes, [&](int i) { return table(0, cell.row, first + i); });
      detections.offer(multiplied ? score : score * cell.value,
                       {static_cast<int>(tables.size()) - 1, cell.row, class_index});
    }
  }
  const auto from = [&](Anchor anchor, int column) {
    return [&, anchor, column](int i) { return tables[anchor.level](0, anchor.index, column + i); };
  };
  Decoded decoded = detections.resolve(
      input,
      [&](Anchor anchor) {
        return box_of(anchor.index, tables[anchor.level].row<4>(0, anchor.index));
      },
      [&](Anchor anchor, Object& object) {
        if (keypoints.count > 0) {
          add_keypoints(keypoints, input.unit(Units::pixels),
                        from(anchor, keypoints.values == 2 ? first_class : first + classes),
                        object);
        }
        if (has_masks) {
          object.mask = mask_from_prototypes(*prototypes, from(anchor, first + classes), object.box,
                                             input.size);
        }
      });
  if (decoded.objects.empty() && !tables.empty())
    decoded.score_step = quantisation_step(input.tensors[0]);
  return decoded;
}

/// `place` converts an anchor's four values to a centre within the cell and a size relative to the
/// anchor.
Decoded decode_maps(const DecoderInput& input, const std::vector<AnchorLevel>& levels,
                    Box (*place)(std::array<float, 4>, bool logits)) {
  bool logits = true;
  const auto real = [&](float value) { return logits ? sigmoid(value) : value; };
  Detections detections(input.spec, default_threshold, default_top_k);
  std::vector<TensorReader> maps;
  for (int level = 0; level < std::ssize(levels); ++level) {
    const Size grid = grid_of(input.size, levels[level]);
    const auto anchors = static_cast<int>(levels[level].sizes.size());
    const std::vector<TensorReader> found = input.maps(grid);
    const int values = found.empty() ? 0 : found[0].shape()[0] / anchors;
    if (values <= first_class || found[0].shape()[0] != values * anchors) {
      input.mismatch(fmt::format("a map of {} x (5 + classes) channels on a grid of {}", anchors,
                                 to_string(grid)));
    }
    input.require_labels(values - first_class);
    const TensorReader& map = maps.emplace_back(found[0]);
    if (level == 0) logits = input.holds_logits(map, 4);
    for (int which = 0; which < anchors; ++which) {
      for (const auto& cell :
           map.cells_at_least(detections.raw_threshold(logits), which * values + 4)) {
        const auto [class_index, score] = best_class(values - first_class, [&](int i) {
          return map(which * values + first_class + i, cell.row, cell.column);
        });
        detections.offer(
            real(score) * real(cell.value),
            {level, (cell.row * grid.width + cell.column) * anchors + which, class_index});
      }
    }
  }
  const Anchors priors(input.size, levels, 0);
  return detections.resolve(input, [&](Anchor anchor) {
    const auto per_cell = static_cast<int>(levels[anchor.level].sizes.size());
    const auto read = anchor_values(maps[anchor.level], per_cell, anchor.index);
    const Box placed = place({read(0), read(1), read(2), read(3)}, logits);
    const auto [corner, size] = priors.at(anchor.level, anchor.index);
    const Point step = priors.step(anchor.level);
    return Box::around({corner.x + placed.x * step.x, corner.y + placed.y * step.y},
                       placed.width * size.x, placed.height * size.y);
  });
}

Decoded decode_yolov3(const DecoderInput& input) {
  if (input.spec.anchors.empty()) {
    return decode_tables(input, true, "tables of Nx(5 + classes), or decoder.anchors for raw maps",
                         [&](int, std::array<float, 4> values) {
                           return box_from_centre(values, input.unit(Units::fractions));
                         });
  }
  return decode_maps(input, input.spec.anchors, [](std::array<float, 4> raw, bool logits) {
    return Box{logits ? sigmoid(raw[0]) : raw[0], logits ? sigmoid(raw[1]) : raw[1],
               std::exp(raw[2]), std::exp(raw[3])};
  });
}

Decoded decode_yolov5(const DecoderInput& input) {
  if (input.spec.anchors.empty()) {
    return decode_tables(input, false, "1xNx(5 + classes), or decoder.anchors for raw maps",
                         [&](int, std::array<float, 4> values) {
                           return box_from_centre(values, input.unit(Units::pixels));
                         });
  }
  return decode_maps(input, input.spec.anchors, [](std::array<float, 4> raw, bool logits) {
    for (float& value : raw) value = 2 * (logits ? sigmoid(value) : value);
    return Box{raw[0] - 0.5F, raw[1] - 0.5F, raw[2] * raw[2], raw[3] * raw[3]};
  });
}

Decoded decode_yolox(const DecoderInput& input) {
  static const std::vector<AnchorLevel> levels = cell_levels({8, 16, 32});
  if (input.tensors.size() == 3) {
    return decode_maps(input, levels, [](std::array<float, 4> raw, bool /*logits*/) {
      return Box{raw[0], raw[1], std::exp(raw[2]), std::exp(raw[3])};
    });
  }
  const Anchors anchors(input.size, levels, 0);
  const std::string expected = fmt::format("1x{}x(5 + classes) for an input of {}, or three maps",
                                           anchors.count(), to_string(input.size));
  if (input.tensors.size() != 1 || TensorReader(input.tensors[0]).shape()[1] != anchors.count())
    input.mismatch(expected);
  return decode_tables(input, false, expected.c_str(), [&](int row, std::array<float, 4> values) {
    return anchors.at(row).box_from_offsets(values);
  });
}

int yolov5_fit(const DecoderInput& input) {
  if (!input.spec.anchors.empty()) return 70;
  const TensorReader table(input.tensors[0]);
  const auto [planes, rows, values] = table.shape();
  if (input.tensors.size() > 1 && TensorReader(input.tensors[1]).shape()[0] == 1) return 0;
  const auto cells = [&](std::initializer_list<int> strides) {
    return Anchors(input.size, cell_levels(strides)).count();
  };
  for (const int count :
       {cells({8, 16, 32}), cells({8, 16, 32, 64}), cells({16, 32}), cells({4, 8, 16, 32})}) {
    if (rows == 3 * count) return 70;
  }
  // These classes score as if an object were there, and YOLOv8's score next to nothing.
  const bool has_objectness = ColumnValues(table, first_class, values - first_class).high > 0.05F;
  if (rows == cells({8, 16, 32})) return has_objectness ? 50 : 30;
  // A shorter table holds finished objects.
  return rows > 1000 ? 25 : 0;
}

std::vector<std::string> yolov5_variants(const DecoderInput& input) {
  static const std::vector<AnchorLevel> for_coco{{8, {}, {{10, 13}, {16, 30}, {33, 23}}},
                                                 {16, {}, {{30, 61}, {62, 45}, {59, 119}}},
                                                 {32, {}, {{116, 90}, {156, 198}, {373, 326}}}};
  if (input.tensors.size() == 3) return {anchors_key(for_coco)};
  const TensorReader table(input.tensors[0]);
  const int values = table.shape()[2];
  if (values <= first_class || input.tensors.size() > 1) return {""};
  if (ColumnValues(table, 0).high <= 2) return {"units: fractions\n"};
  // A column that goes far past 1 holds a keypoint's coordinate.
  int first = first_class;
  while (first < values && ColumnValues(table, first).high <= 2) ++first;
  int end = first;
  while (end < values && ColumnValues(table, end).high > 2) ++end;
  if (first == values) return {""};
  return {first == first_class ? fmt::format("keypoints: [{}, 2]\n", (end - first) / 2)
                               : fmt::format("keypoints: [{}, 3]\n", (values - first) / 3)};
}

const bool yolov3_added = register_decoder({
    .name = "yolov3",
    .description = "With `anchors`, a raw map for each level. Otherwise tables in fractions, as "
                   "OpenCV's region layer gives them. The threshold is 0.25, and `top-k` is 300.",
    .keys = {"activation", "anchors", "units"},
    .has_classes = true,
    .fit =
        [](const DecoderInput& input) {
          const auto is_region = [](const Tensor& tensor) { return tensor.info.shape.size() == 2; };
          return input.tensors.size() > 1 && std::ranges::all_of(input.tensors, is_region) ? 50 : 0;
        },
    .decode = decode_yolov3,
    .default_input = [](const DecoderInput& /*input*/) { return unit_input(); },
});

const bool yolov5_added = register_decoder({
    .name = "yolov5",
    .description = "With `anchors`, a raw map for each level. Otherwise a table of N×(5 + classes) "
                   "in pixels, which may also have `keypoints`, or mask weights and prototypes. "
                   "The threshold is 0.25, and `top-k` is 300.",
    .keys = {"activation", "anchors", "keypoints", "units"},
    .has_classes = true,
    .fit = yolov5_fit,
    .variants = yolov5_variants,
    .decode = decode_yolov5,
    .default_input = ultralytics_input,
});

const bool yolox_added = register_decoder({
    .name = "yolox",
    .description = "A raw table of N×(5 + classes), with a row for each cell at strides 8, 16 and "
                   "32, or a map for each of those strides. The threshold is 0.25, and `top-k` is "
                   "300.",
    .keys = {"activation"},
    .has_classes = true,
    .fit =
        [](const DecoderInput& input) {
          // Maps whose channels divide by three are more likely those of YOLOv5's three anchors.
          const std::vector<TensorReader> maps = input.maps(grid_of(input.size, 8));
          if (input.tensors.size() == 3) return maps[0].shape()[0] % 3 != 0 ? 80 : 40;
          // Offsets within a cell are small and often negative, unlike decoded centres.
          const ColumnValues offsets(TensorReader(input.tensors[0]), 0, 2);
          return offsets.high > 20 ? 0 : offsets.low < 0 || offsets.high > 1.1F ? 80 : 40;
        },
    .decode = decode_yolox,
    .default_input =
        [](const DecoderInput& /*input*/) {
          return InputSpec{
              .format = PixelFormat::bgr, .fit = Fit::letterbox_corner, .pad = {114, 114, 114}};
        },
});

}  // namespace
}  // namespace npu
