// SPDX-License-Identifier: LGPL-2.1-or-later
// NanoDet and PicoDet. Each cell has a score for each class, and a distribution over whole numbers
// of cells for the distance to each edge of its box.
#include "npu/decode/detections.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

/// The cells of one stride, or of all.
struct CellTable {
  TensorReader scores, distances;
  int classes;
  int first_distance;  ///< The column of `distances`.
  int first_anchor;

  int bins() const { return (distances.shape()[2] - first_distance) / 4; }
};

constexpr int usual_distance_columns = 4 * 8;

std::vector<CellTable> find_cell_tables(const DecoderInput& input, const Anchors& anchors) {
  const auto tables_of = [&](int rows) {
    std::vector<TensorReader> found;
    for (const Tensor& tensor : input.tensors) {
      const auto columns = static_cast<int>(tensor.info.elements() / rows);
      const auto table = TensorReader::shaped(tensor, {1, rows, columns});
      // A table of another stride may have as many columns as this one has rows.
      if (table && columns > 0 && tensor.info.shape.size() > 1 &&
          tensor.info.shape.back() == columns)
        found.push_back(*table);
    }
    return found;
  };
  if (input.tensors.size() == 1) {
    const std::vector<TensorReader> all = tables_of(anchors.count());
    const int classes = all.empty() ? 0 : all[0].shape()[2] - usual_distance_columns;
    if (classes < 1) return {};
    return {{all[0], all[0], classes, classes, 0}};
  }
  if (std::ssize(input.tensors) != 2L * anchors.levels()) return {};
  std::vector<CellTable> tables;
  for (int level = 0, first = 0; level < anchors.levels(); first += anchors.count(level++)) {
    std::vector<TensorReader> pair = tables_of(anchors.count(level));
    if (pair.size() != 2) return {};
    // If either could be the distances, they are the table that does not hold probabilities.
    const auto rating = [](const TensorReader& table) {
      const int columns = table.shape()[2];
      if (columns % 4 != 0 || columns < 16) return 0;
      return 1 + (columns == usual_distance_columns ? 2 : 0) +
             (std::abs(table(0, 0, 0) - 0.5F) > 0.5F ? 1 : 0);
    };
    if (rating(pair[0]) > rating(pair[1])) std::swap(pair[0], pair[1]);
    if (rating(pair[1]) == 0) return {};
    tables.push_back({pair[0], pair[1], pair[0].shape()[2], 0, first});
  }
  return tables;
}

std::optional<Decoded> decode_cells(const DecoderInput& input,
                                    const std::vector<AnchorLevel>& levels) {
  // NanoDet-Plus, which has four strides in one table, measures from a cell's corner.
  const bool from_corner = input.tensors.size() == 1 && levels.size() == 4;
  const Anchors anchors(input.size, levels,
                        input.spec.given.contains("offset") ? input.spec.offset
                        : from_corner                       ? 0
                                                            : 0.5F);
  const std::vector<CellTable> tables = find_cell_tables(input, anchors);
  if (tables.empty()) return std::nullopt;
  const bool logits = input.spec.activation ? input.spec.activation != Activation::none
                                            : tables[0].scores(0, 0, 0) < -0.05F;
  Detections detections(input.spec, 0.35F, 100);
  for (int i = 0; i < std::ssize(tables); ++i) {
    input.require_labels(tables[i].classes);
    detections.offer_table(tables[i].scores, logits, i, {0, tables[i].classes});
  }
  return detections.resolve(input, [&](Anchor anchor) {
    const CellTable& table = tables[anchor.level];
    return anchors.at(table.first_anchor + anchor.index).box_from_distances([&](int edge) {
      const int first = table.first_distance + edge * table.bins();
      return expected_distance(table.bins(),
                               [&](int i) { return table.distances(0, anchor.index, first + i); });
    });
  });
}

Decoded decode_nanodet(const DecoderInput& input) {
  static const std::array strides{cell_levels({8, 16, 32}), cell_levels({8, 16, 32, 64})};
  for (const std::vector<AnchorLevel>& levels : strides) {
    if (auto decoded = decode_cells(input, levels)) return std::move(*decoded);
  }
  input.mismatch(
      fmt::format("Nx(classes) and Nx32 with a row for each cell at strides 8, 16, 32 and perhaps "
                  "64 of {}, or one table of Nx(classes + 32)",
                  to_string(input.size)));
}

const bool nanodet_added = register_decoder({
    .name = "nanodet",
    .description = "For NanoDet and PicoDet: N×classes and N×32 distances at strides 8, 16, 32 and "
                   "perhaps 64, or one table of N×(classes + 32). Distances start `offset` into a "
                   "cell: 0 for one table of four strides, and otherwise 0.5. The threshold is "
                   "0.35, and `top-k` is 100.",
    .keys = {"activation", "offset"},
    .has_classes = true,
    .fit =
        [](const DecoderInput& input) {
          if (input.tensors.size() > 1) return 90;
          // Other families end their rows with scores.
          const TensorReader table(input.tensors[0]);
          const ColumnValues last(table, table.shape()[2] - 4, 4), first(table, 0);
          return !last.are_probabilities() && first.mean < 0.1F && first.high <= 1 ? 85 : 0;
        },
    .decode = decode_nanodet,
    .default_input =
        [](const DecoderInput& input) {
          const bool is_picodet = input.tensors.size() == 8;
          if (is_picodet) return imagenet_input(input);
          return InputSpec{.format = PixelFormat::bgr,
                           .mean = {103.53, 116.28, 123.675},
                           .scale = {1 / 57.375F, 1 / 57.12F, 1 / 58.395F, 1}};
        },
});

}  // namespace
}  // namespace npu
