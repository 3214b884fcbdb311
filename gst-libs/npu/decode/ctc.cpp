// SPDX-License-Identifier: LGPL-2.1-or-later
// A text reader that was trained with CTC. For each step along the line it scores every character,
// and a blank. The best of each step is taken, and then repeats and blanks are dropped.
#include <algorithm>
#include <utility>

#include "npu/decode/registry.h"

namespace npu {
namespace {

/// PaddleOCR's lists of characters leave out the blank and a final space.
constexpr int max_unlisted = 2;

bool lists_classes(const DecoderSpec& spec, int classes) {
  const auto unlisted = classes - std::ssize(spec.labels);
  return !spec.labels.empty() && unlisted >= 0 && unlisted <= max_unlisted;
}

/// A view with a row for each step. Without labels to tell, there are more classes than steps.
TensorReader steps_of(const DecoderInput& input) {
  const char* expected = "one table of steps by classes";
  if (input.tensors.size() != 1) input.mismatch(expected);
  const TensorReader table(input.tensors[0]);
  const auto [planes, rows, columns] = table.shape();
  if (planes != 1 || rows < 2 || columns < 2) input.mismatch(expected);
  if (lists_classes(input.spec, columns)) return table;
  return lists_classes(input.spec, rows) || rows > columns ? table.transposed() : table;
}

/// The best class of a step, and its probability.
std::pair<int, float> best_of_step(const TensorReader& steps, int step, bool logits,
                                   std::vector<float>& row) {
  // Nearly every step has a class with over half the probability, which a vector scan finds.
  if (!logits) {
    const auto cells = steps.cells_at_least(0.5F, 0, {step, step + 1}, {});
    if (cells.size() == 1) return {cells[0].column, cells[0].value};
  }
  row.resize(steps.shape()[2]);
  steps.read_row(0, step, row.data());
  if (!all_finite(row)) return {0, NAN};
  const auto best = std::ranges::max_element(row);
  if (logits) softmax(row);
  return {static_cast<int>(best - row.begin()), *best};
}

bool names_blank(const std::string& label) {
  return lower(label).find("blank") != std::string::npos;
}

Decoded decode_ctc(const DecoderInput& input) {
  const std::vector<std::string>& labels = input.spec.labels;
  const TensorReader steps = steps_of(input);
  const int classes = steps.shape()[2];
  if (!labels.empty() && !lists_classes(input.spec, classes)) input.require_labels(classes);
  const bool lists_blank = std::ssize(labels) == classes;
  const bool ends_in_blank = lists_blank && !names_blank(labels[0]) &&
                             (labels.back() == "-" || names_blank(labels.back()));
  const Blank place = input.spec.blank.value_or(ends_in_blank ? Blank::last : Blank::first);
  const int blank = place == Blank::first ? 0 : classes - 1;
  const auto character = [&](int class_index) -> std::string {
    if (labels.empty()) return fmt::format("<{}>", class_index);
    const size_t index = class_index - (blank == 0 && !lists_blank ? 1 : 0);
    return index < labels.size() ? labels[index] : " ";
  };

  const bool logits = input.holds_logits(steps, 0);
  std::vector<float> row;
  std::string text;
  float sum = 0, count = 0;
  for (int step = 0, last = blank; step < steps.shape()[1]; ++step) {
    const auto [class_index, probability] = best_of_step(steps, step, logits, row);
    if (!std::isfinite(probability)) return {.invalid = true};
    if (std::exchange(last, class_index) == class_index || class_index == blank) continue;
    text += character(class_index);
    sum += probability;
    ++count;
  }
  if (trim(text).empty() || sum / count < input.spec.threshold.value_or(0)) return {};
  return {.attribute = Text{std::string(trim(text)), sum / count}};
}

/// Most steps of a blank picture are blanks.
std::vector<std::string> ctc_variants(const DecoderInput& input) {
  const TensorReader steps = steps_of(input);
  const bool ends_in_blank =
      ColumnValues(steps, steps.shape()[2] - 1).mean > ColumnValues(steps, 0).mean;
  return {ends_in_blank ? "blank: last\n" : "blank: first\n"};
}

const bool ctc_added = register_decoder({
    .name = "ctc",
    .output_kind = Decoder::OutputKind::attribute,
    .description =
        "Steps×classes or classes×steps, which is read as a line of text. `labels` are "
        "the characters, and may leave out the blank and a final space. The score is the "
        "characters' mean probability.",
    .keys = {"activation", "blank"},
    .has_classes = true,
    .fit =
        [](const DecoderInput& input) {
          const auto [width, height] = input.size;
          return width >= 2 * height && steps_of(input).shape()[1] <= width / 2 ? 70 : 0;
        },
    .variants = ctc_variants,
    .decode = decode_ctc,
    .default_input =
        [](const DecoderInput& input) {
          // PaddleOCR's readers are 320 pixels wide or more, and keep a line's proportions.
          InputSpec spec = centred_input(input.size.width >= 320 ? Fit::text_line : Fit::stretch);
          spec.format = PixelFormat::bgr;
          if (spec.fit == Fit::text_line) spec.pad = {128, 128, 128};
          return spec;
        },
});

}  // namespace
}  // namespace npu
