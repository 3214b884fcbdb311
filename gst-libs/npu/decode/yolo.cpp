// SPDX-License-Identifier: LGPL-2.1-or-later
// The YOLOs that have an objectness score: v3, v5 and X. Each anchor has four numbers for its box,
// that objectness, and a score for each class. They come as tables with a row for each anchor, or
// from an NPU as a raw feature map for each stride.
#include <cmath>
#include <functional>

#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

using Anchor = Detections::Anchor;

constexpr float default_threshold = 0.25F;
constexpr int default_top_k = 300, first_class = 5;

/// Returns the best class of one anchor and its raw score. `read` gives the anchor's values.
template <class Read>
std::pair<int, float> best_class(int values, const Read& read) {
  std::pair best(0, read(first_class));
  for (int i = first_class + 1; i < values; ++i) {
    if (const float score = read(i); score > best.second) best = {i - first_class, score};
  }
  return best;
}

/// `multiplied` says that class scores already include the objectness.
Decoded decode_tables(const DecoderInput& input, bool multiplied, const char* expected,
                      const std::function<Box(int row, std::array<float, 4>)>& box_of) {
  Detections detections(input.spec, default_threshold, default_top_k);
  std::vector<TensorReader> tables;
  for (const Tensor& tensor : input.tensors) {
    const TensorReader& table = tables.emplace_back(tensor);
    const auto [planes, rows, values] = table.shape();
    // A transposed table has more values than rows, but so has that of a very small input.
    const Size cells = grid_of(input.size, 8);
    const bool is_transposed = rows < values && rows < cells.width * cells.height;
    if (planes != 1 || values <= first_class || is_transposed || values != tables[0].shape()[2])
      input.mismatch(expected);
    input.require_labels(values - first_class);
    for (const auto& cell : table.cells_at_least(detections.threshold(), 0, {}, {4, 5})) {
      const auto [kind, score] = best_class(values, [&](int i) { return table(0, cell.row, i); });
      detections.offer(multiplied ? score : score * cell.value,
                       {static_cast<int>(tables.size()) - 1, cell.row, kind});
    }
  }
  Decoded decoded = detections.resolve(input, [&](Anchor anchor) {
    const auto at = [&](int i) { return tables[anchor.level](0, anchor.index, i); };
    return box_of(anchor.index, {at(0), at(1), at(2), at(3)});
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
           map.cells_at_least(logits ? logit(detections.threshold()) : detections.threshold(),
                              which * values + 4)) {
        const auto [kind, score] = best_class(
            values, [&](int i) { return map(which * values + i, cell.row, cell.column); });
        detections.offer(real(score) * real(cell.value),
                         {level, (cell.row * grid.width + cell.column) * anchors + which, kind});
      }
    }
  }
  return detections.resolve(input, [&](Anchor anchor) {
    const AnchorLevel& level = levels[anchor.level];
    const TensorReader& map = maps[anchor.level];
    const auto anchors = static_cast<int>(level.sizes.size());
    const auto [cell, which] = std::div(anchor.index, anchors);
    const std::div_t at = std::div(cell, map.shape()[2]);
    const auto read = [&, first = which * map.shape()[0] / anchors](int i) {
      return map(first + i, at.quot, at.rem);
    };
    const Box placed = place({read(0), read(1), read(2), read(3)}, logits);
    const Point step = step_of(input.size, level), size = level.sizes[which];
    return Box::around({(static_cast<float>(at.rem) + placed.x) * step.x,
                        (static_cast<float>(at.quot) + placed.y) * step.y},
                       placed.width * size.x, placed.height * size.y);
  });
}

Box centred(const DecoderInput& input, std::array<float, 4> values, Units usual) {
  const Box box = Box::around({values[0], values[1]}, values[2], values[3]);
  if (input.spec.units.value_or(usual) == Units::pixels) return box;
  return Affine::scaling(input.size.width, input.size.height)(box);
}

Decoded decode_yolov3(const DecoderInput& input) {
  if (input.spec.anchors.empty()) {
    return decode_tables(
        input, true, "tables of Nx(5 + classes), or decoder.anchors for raw maps",
        [&](int, std::array<float, 4> values) { return centred(input, values, Units::fractions); });
  }
  return decode_maps(input, input.spec.anchors, [](std::array<float, 4> raw, bool logits) {
    return Box{logits ? sigmoid(raw[0]) : raw[0], logits ? sigmoid(raw[1]) : raw[1],
               std::exp(raw[2]), std::exp(raw[3])};
  });
}

Decoded decode_yolov5(const DecoderInput& input) {
  if (input.spec.anchors.empty()) {
    return decode_tables(
        input, false, "1xNx(5 + classes), or decoder.anchors for raw maps",
        [&](int, std::array<float, 4> values) { return centred(input, values, Units::pixels); });
  }
  return decode_maps(input, input.spec.anchors, [](std::array<float, 4> raw, bool logits) {
    for (float& value : raw) value = 2 * (logits ? sigmoid(value) : value);
    return Box{raw[0] - 0.5F, raw[1] - 0.5F, raw[2] * raw[2], raw[3] * raw[3]};
  });
}

Decoded decode_yolox(const DecoderInput& input) {
  if (input.tensors.size() == 3) {
    // Each cell has one anchor, of the cell's own size.
    static const std::vector<AnchorLevel> levels{
        {8, {}, {{8, 8}}}, {16, {}, {{16, 16}}}, {32, {}, {{32, 32}}}};
    return decode_maps(input, levels, [](std::array<float, 4> raw, bool /*logits*/) {
      return Box{raw[0], raw[1], std::exp(raw[2]), std::exp(raw[3])};
    });
  }
  const auto cells = [&](int stride) {
    return grid_of(input.size, stride).width * grid_of(input.size, stride).height;
  };
  const int rows = cells(8) + cells(16) + cells(32);
  const std::string expected = fmt::format("1x{}x(5 + classes) for an input of {}, or three maps",
                                           rows, to_string(input.size));
  if (input.tensors.size() != 1 || TensorReader(input.tensors[0]).shape()[1] != rows)
    input.mismatch(expected);
  return decode_tables(input, false, expected.c_str(), [&](int row, std::array<float, 4> values) {
    int stride = 8;
    for (; row >= cells(stride); stride *= 2) row -= cells(stride);
    const auto [y, x] = std::div(row, grid_of(input.size, stride).width);
    return Affine::translation(x, y).then(Affine::scaling(stride, stride))(
        Box::around({values[0], values[1]}, std::exp(values[2]), std::exp(values[3])));
  });
}

/// Whether the first output is a table with a row for each anchor.
bool has_row_per_anchor(const DecoderInput& input) {
  const Shape& shape = input.tensors[0].info.shape;
  return shape.size() == 3 && shape[1] >= shape[2];
}

const bool yolov3_added = register_decoder({
    .name = "yolov3",
    .description = "With `anchors`, a raw map for each level. Otherwise tables in fractions, as "
                   "OpenCV's region layer gives them. The threshold is 0.25, and `top-k` is 300.",
    .keys = {"activation", "anchors", "units"},
    .has_classes = true,
    .decode = decode_yolov3,
    .labels = class_labels,
});

const bool yolov5_added = register_decoder({
    .name = "yolov5",
    .description = "With `anchors`, a raw map for each level. Otherwise a table of N×(5 + classes) "
                   "in pixels. The threshold is 0.25, and `top-k` is 300.",
    .keys = {"activation", "anchors", "units"},
    .has_classes = true,
    .fit = [](const DecoderInput& input) { return has_row_per_anchor(input) ? 50 : 0; },
    .decode = decode_yolov5,
    .labels = class_labels,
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
          const bool has_maps =
              input.tensors.size() == 3 && !maps.empty() && maps[0].shape()[0] % 3 != 0;
          return has_maps || has_row_per_anchor(input) ? 80 : 0;
        },
    .decode = decode_yolox,
    .labels = class_labels,
    .default_input =
        [](const DecoderInput& /*input*/) {
          return InputSpec{
              .format = PixelFormat::bgr, .fit = Fit::letterbox_corner, .pad = {114, 114, 114}};
        },
});

}  // namespace
}  // namespace npu
