// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/decoder.h"

#include <algorithm>
#include <cmath>

namespace npu {

namespace {

/// Whether the labels are a list in the card. An empty first one is then the user's own, and does
/// not come from numbers that begin at 1.
bool has_listed_labels(const DecoderSpec& spec) {
  const auto given = spec.given.find("labels");
  if (given == spec.given.end() || !given->second.is_list()) return false;
  return std::ranges::equal(given->second.items(), spec.labels,
                            [](const YamlValue& item, const std::string& label) {
                              return item.is_text() && item.text() == label;
                            });
}

/// Whether most feature maps have their channels last. It settles the layout of a map with as many
/// channels as rows and columns.
bool has_channels_last(std::span<const Tensor> tensors, Size input) {
  int votes = 0;
  for (const Tensor& tensor : tensors) {
    const Shape& shape = tensor.info.shape;
    const auto is_grid = [&](size_t at) {
      return shape[at] * input.width == shape[at + 1] * input.height;
    };
    if (shape.size() == 4) votes += (is_grid(1) ? 1 : 0) - (is_grid(2) ? 1 : 0);
  }
  return votes > 0;
}

}  // namespace

void DecoderInput::mismatch(const std::string& expected) const {
  throw Error(ErrorKind::format,
              "the {} decoder expects {}, but the model gives {}. Check decoder.type in the card.",
              spec.type, expected, describe(tensors));
}

void DecoderInput::require_labels(size_t classes) const {
  const size_t labels = spec.labels.size();
  first_label = labels == classes + 1 && spec.labels[0].empty() ? 1 : 0;
  if (labels == 0 || labels == classes + *first_label) return;
  // A list of single characters keeps its blank lines, since a text reader may need them.
  if (labels == classes + 1 && trim(spec.labels.back()).empty()) return;
  throw Error(ErrorKind::settings, "the model has {} classes, but there are {}{} labels{}", classes,
              labels < classes ? "only " : "", labels,
              labels == classes + 1 ? ". If the first is the background, remove it." : "");
}

void DecoderInput::skip_background_label() const {
  if (!spec.labels.empty() && (spec.labels[0].empty() || spec.labels[0] == "???")) first_label = 1;
}

std::string DecoderInput::label(size_t index, const std::string& usual) const {
  if (spec.labels.empty()) return usual.empty() ? std::to_string(index) : usual;
  if (index + first_label.value_or(0) >= spec.labels.size())
    throw Error(ErrorKind::settings,
                "the model has at least {} classes, but there are only {} labels", index + 1,
                spec.labels.size());
  // A decoder with a usual label has only one class.
  const std::string& name = spec.labels[index + first_label.value_or(0)];
  if (!name.empty() || first_label) return name;
  if (!usual.empty()) return spec.labels.back();
  if (index > 0 || has_listed_labels(spec)) return name;
  throw Error(ErrorKind::settings,
              "the model gives the class {}, but the labels are numbered from 1. Number them as "
              "the model does.",
              index);
}

Point DecoderInput::unit(Units usual) const {
  if (spec.units.value_or(usual) == Units::pixels) return {1, 1};
  return {static_cast<float>(size.width), static_cast<float>(size.height)};
}

std::vector<TensorReader> DecoderInput::tables(int rows, int columns) const {
  std::vector<TensorReader> found;
  for (const Tensor& tensor : tensors) {
    if (const auto table = TensorReader::shaped(tensor, {1, rows, columns}))
      found.push_back(*table);
  }
  return found;
}

std::optional<TensorReader> DecoderInput::table(int rows, int columns) const {
  const std::vector<TensorReader> found = tables(rows, columns);
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

std::vector<TensorReader> DecoderInput::maps(Size grid) const {
  std::vector<TensorReader> found;
  for (const Tensor& tensor : tensors) {
    const auto channels = static_cast<int>(tensor.info.elements() / grid.height / grid.width);
    const auto first = TensorReader::shaped(tensor, {channels, grid.height, grid.width}),
               last = TensorReader::shaped(tensor, {grid.height, grid.width, channels});
    if (last && (!first || has_channels_last(tensors, size))) {
      found.push_back(last->channels_first());
    } else if (first) {
      found.push_back(*first);
    }
  }
  // One that has its channels last may be mistaken for a map of another level.
  std::ranges::stable_partition(found, &TensorReader::in_stored_order);
  return found;
}

std::optional<TensorReader> DecoderInput::map(Size grid, int channels) const {
  for (const TensorReader& found : maps(grid)) {
    if (found.shape()[0] == channels) return found;
  }
  return std::nullopt;
}

std::vector<float> DecoderInput::only_vector(const char* expected) const {
  const auto is_vector = [](const Tensor& tensor) {
    return tensor.info.elements() > 0 &&
           std::ranges::count_if(tensor.info.shape, [](int64_t side) { return side > 1; }) <= 1;
  };
  if (std::ranges::count_if(tensors, is_vector) != 1) {
    mismatch(
        fmt::format("one vector, such as {} (decoder.outputs picks one of several)", expected));
  }
  return TensorReader(*std::ranges::find_if(tensors, is_vector)).values();
}

int64_t DecoderInput::smallest_size() const {
  int64_t smallest = std::numeric_limits<int64_t>::max();
  for (const Tensor& tensor : tensors) smallest = std::min(smallest, tensor.info.elements());
  return smallest;
}

TensorReader DecoderInput::finest_map(const char* expected) const {
  std::optional<TensorReader> best;
  const auto cells = [](const TensorReader& map) { return map.shape()[1] * map.shape()[2]; };
  for (const Tensor& tensor : tensors) {
    const TensorReader map = as_map(tensor);
    // A detector's table is far from the input's proportions.
    const double distortion = 1.0 * map.shape()[2] * size.height / map.shape()[1] / size.width;
    if (map.shape()[1] > 1 && map.shape()[0] > 0 && cells(map) > 1 && distortion > 0.33 &&
        distortion < 3 && (!best || cells(map) >= cells(*best)))
      best = map;
  }
  if (!best) mismatch(expected);
  return *best;
}

bool DecoderInput::holds_logits(const TensorReader& map, int plane) const {
  if (spec.activation) return spec.activation != Activation::none;
  // Most cells show nothing, and a logit there is far below zero. A few cells are enough to tell.
  const int width = map.shape()[2], cells = std::min(map.shape()[1] * width, 64);
  for (int i = 0; i < cells; ++i) {
    if (std::abs(map(plane, i / width, i % width) - 0.5F) > 0.55F) return true;
  }
  return false;
}

std::vector<std::string> combined(const std::vector<std::string>& variants,
                                  const std::vector<std::string>& choices) {
  std::vector<std::string> all;
  for (const std::string& variant : variants) {
    for (const std::string& choice : choices) all.push_back(variant + choice);
  }
  return all;
}

ColumnValues::ColumnValues(const TensorReader& table, int first, int count) {
  const int rows = table.shape()[1], step = rows / 256 + 1;
  float seen = 0;
  for (int row = 0; row < rows; row += step) {
    for (int column = first; column < first + count; ++column) {
      const float value = table(0, row, column);
      low = seen == 0 ? value : std::min(low, value);
      high = seen == 0 ? value : std::max(high, value);
      mean += (value - mean) / ++seen;
      // A class's number may have been quantised together with the coordinates.
      whole = whole && std::abs(value - std::round(value)) < 0.01F;
    }
  }
}

void softmax(std::span<float> values) {
  const float largest = std::ranges::max(values);
  float sum = 0;
  for (float& value : values) sum += value = std::exp(value - largest);
  for (float& value : values) value /= sum;
}

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

std::vector<std::string> class_labels(const DecoderSpec& spec) {
  std::vector<std::string> labels = spec.labels;
  for (int i = 0; spec.labels.empty() && i < 2000; ++i) labels.push_back(std::to_string(i));
  return labels;
}

Decoder::Labels single_label(const char* usual) {
  return
      [usual](const DecoderSpec& spec) { return std::vector{DecoderInput{spec}.label(0, usual)}; };
}

InputSpec unit_input() { return {.scale = {1 / 255.F, 1 / 255.F, 1 / 255.F, 1}}; }

InputSpec centred_input(Fit fit) {
  return {.mean = {127.5, 127.5, 127.5}, .scale = {1 / 128.F, 1 / 128.F, 1 / 128.F, 1}, .fit = fit};
}

InputSpec imagenet_input(const DecoderInput& /*input*/) {
  return {.mean = {123.675, 116.28, 103.53}, .scale = {1 / 58.395F, 1 / 57.12F, 1 / 57.375F, 1}};
}

InputSpec ultralytics_input(const DecoderInput& /*input*/) {
  return {
      .scale = {1 / 255.F, 1 / 255.F, 1 / 255.F, 1}, .fit = Fit::letterbox, .pad = {114, 114, 114}};
}

}  // namespace npu
