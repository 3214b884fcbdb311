// SPDX-License-Identifier: LGPL-2.1-or-later
// Models that end with their own suppression: whole R-CNNs, and TensorFlow's detectors.
#include <algorithm>
#include <cmath>

#include "npu/decode/detections.h"
#include "npu/decode/masks.h"

namespace npu {
namespace {

struct Lists {
  TensorReader boxes;
  std::vector<float> labels, scores;
  std::optional<TensorReader> masks;
};

std::optional<Lists> find_lists(const DecoderInput& input, int count) {
  const std::vector<TensorReader> boxes = input.tables(count, 4), lists = input.tables(1, count);
  if (boxes.size() != 1 || lists.size() < 2) return std::nullopt;
  Lists found{boxes[0], lists[0].values(), lists[1].values()};
  const auto whole = [](const std::vector<float>& values) {
    return std::ranges::all_of(values, [](float value) { return value == std::floor(value); });
  };
  if (!whole(found.labels) || (whole(found.scores) && lists[1].holds_integers()))
    std::swap(found.labels, found.scores);
  for (const Tensor& tensor : input.tensors) {
    const Shape& shape = tensor.info.shape;
    if (shape.size() < 3 || tensor.info.elements() <= 4L * count) continue;
    found.masks = TensorReader::shaped(
        tensor, {count, static_cast<int>(shape.end()[-2]), static_cast<int>(shape.back())});
    if (found.masks) break;
  }
  return found;
}

}  // namespace

std::optional<Decoded> decode_box_lists(const DecoderInput& input, Units default_units) {
  const auto is_empty = [](const Tensor& tensor) { return tensor.info.elements() == 0; };
  if (std::ranges::count_if(input.tensors, is_empty) >= 3) return Decoded();
  std::optional<Lists> lists;
  int count = 0;
  for (const Tensor& tensor : input.tensors) {
    if (!lists) lists = find_lists(input, count = static_cast<int>(tensor.info.elements() / 4));
  }
  if (!lists) return std::nullopt;
  // TensorFlow Lite's post-processing counts from 0, where TensorFlow's own counts from 1.
  const std::string& name = input.tensors[0].info.name;
  if (name.starts_with("TFLite_Detection") || name.starts_with("StatefulPartitionedCall"))
    input.skip_background_label();
  // Fixed-length lists come with a count of their valid rows.
  if (const auto used = input.tables(1, 1);
      count > 1 && used.size() == 1 && used[0](0, 0, 0) < static_cast<float>(count)) {
    count = static_cast<int>(std::max(0.F, used[0](0, 0, 0)));
  }

  Detections detections(input.spec, 0.5F);
  detections.keep_overlaps();
  for (int row = 0; row < count; ++row)
    detections.offer_numbered(lists->scores[row], row, lists->labels[row]);
  const Box whole = Box::of(input.size);
  const Point unit = input.unit(default_units);
  return detections.resolve(
      input,
      [&](Anchor anchor) {
        return box_from_corners(x_first(lists->boxes.row<4>(0, anchor.index), input.spec.corners),
                                unit);
      },
      [&](Anchor anchor, Object& object) {
        if (!lists->masks) return;
        // Each mask covers either its own box or the whole input.
        const bool pasted = Size{lists->masks->shape()[2], lists->masks->shape()[1]} == input.size;
        object.mask = mask_of(*lists->masks, anchor.index, pasted ? whole : object.box,
                              input.spec.activation == Activation::sigmoid);
      });
}

}  // namespace npu
