// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/spatial_grid.h"

#include <algorithm>
#include <cmath>

namespace npu {

SpatialGrid::SpatialGrid(Size frame, size_t expected)
    : frame_(frame),
      side_(std::max(1, static_cast<int>(std::sqrt(expected)))),
      cells_(static_cast<size_t>(side_) * side_) {}

Rect SpatialGrid::cells_under(const Box& box) const {
  const auto cell = [&](double at, int length) {
    const double scaled = at * side_ / std::max(length, 1);
    return scaled > 0 ? static_cast<int>(std::min(scaled, side_ - 1.0)) : 0;
  };
  const int left = cell(box.x, frame_.width), top = cell(box.y, frame_.height);
  return {left, top, cell(box.right(), frame_.width) - left + 1,
          cell(box.bottom(), frame_.height) - top + 1};
}

void SpatialGrid::add(const Box& box, size_t number) {
  all_.insert(std::ranges::upper_bound(all_, number), number);
  const Rect under = cells_under(box);
  if (under.width * under.height > 64) {
    large_.push_back(number);
    return;
  }
  for (int y = under.y; y < under.bottom(); ++y) {
    for (int x = under.x; x < under.right(); ++x) cells_[y * side_ + x].push_back(number);
  }
}

std::vector<size_t> SpatialGrid::of(const Box& box) const {
  const Rect under = cells_under(box);
  std::vector<size_t> numbers = large_;
  for (int y = under.y; y < under.bottom(); ++y) {
    for (int x = under.x; x < under.right(); ++x) {
      const std::vector<size_t>& cell = cells_[y * side_ + x];
      numbers.insert(numbers.end(), cell.begin(), cell.end());
      // When most boxes overlap, returning all of them is faster.
      if (numbers.size() > all_.size() / 2) return all_;
    }
  }
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

}  // namespace npu
