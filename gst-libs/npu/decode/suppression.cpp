// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/suppression.h"

#include <algorithm>
#include <numeric>

namespace npu {
namespace {

int padded(int count) {
  return (count + BoxColumns::padding - 1) / BoxColumns::padding * BoxColumns::padding;
}

}  // namespace

const BoxColumns& Suppression::reset(int count) {
  const size_t size = padded(count);
  floats_.resize(std::max(floats_.size(), 5 * size));
  classes_.resize(std::max(classes_.size(), size));
  indices_.resize(classes_.size());
  std::iota(indices_.begin(), indices_.begin() + count, 0);
  const auto column = [&](size_t i) { return floats_.data() + i * size; };
  boxes_ = {column(0), column(1), column(2), column(3), column(4), classes_.data(), 0};
  pad_after(count);
  found_invalid_box_ = false;
  return boxes_;
}

void Suppression::pad_after(int count) {
  boxes_.count = padded(count);
  std::fill(boxes_.score + count, boxes_.score + boxes_.count, BoxColumns::removed);
}

int Suppression::compact(int position) {
  int to = 0, moved = 0;
  for (int from = 0; from < boxes_.count; ++from) {
    if (boxes_.score[from] == BoxColumns::removed) continue;
    if (from == position) moved = to;
    for (float* column : {boxes_.left, boxes_.top, boxes_.width, boxes_.height, boxes_.score})
      column[to] = column[from];
    classes_[to] = classes_[from];
    indices_[to++] = indices_[from];
  }
  pad_after(to);
  return moved;
}

std::vector<Suppression::Survivor> Suppression::survivors(float overlap, size_t limit) {
  static const auto suppress = chosen_kernels().suppress;
  // i / (a + b - i) > t is i > t / (1 + t) * (a + b), which needs no division.
  const float share =
      overlap < 1 ? overlap / (1 + overlap) : std::numeric_limits<float>::infinity();
  std::vector<Survivor> kept;
  kept.reserve(32);
  // An empty box removes nothing, so this only finds the best.
  RemainingBoxes remaining = suppress(boxes_, Box(), 0, share);
  while (remaining.count > 0 && (limit == 0 || kept.size() < limit)) {
    const bool mostly_gaps = boxes_.count > 128 && 2 * remaining.count < boxes_.count;
    const int best = mostly_gaps ? compact(remaining.best) : remaining.best;
    const Box box{boxes_.left[best], boxes_.top[best], boxes_.width[best], boxes_.height[best]};
    boxes_.score[best] = BoxColumns::removed;
    const bool valid = box.finite();
    found_invalid_box_ |= !valid;
    if (valid) kept.push_back({indices_[best], box});
    remaining = suppress(boxes_, valid ? box : Box(), boxes_.class_index[best], share);
  }
  reached_limit_ = remaining.count > 0;
  return kept;
}

}  // namespace npu
