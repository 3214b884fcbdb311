// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/cuts.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace npu {
namespace {

constexpr Size grid{16, 9};
constexpr int points_across = 4;

/// The mean of a few points in each cell, minus the overall mean, so that exposure has no effect.
std::vector<float> thumbnail(const Plane& luma) {
  constexpr Size points{grid.width * points_across, grid.height * points_across};
  std::vector<float> cells(grid.width * grid.height);
  for (int y = 0; y < points.height; ++y) {
    const uint8_t* row = luma.row((2 * y + 1) * luma.size.height / (2 * points.height));
    for (int x = 0; x < points.width; ++x) {
      const int column = (2 * x + 1) * luma.size.width / (2 * points.width);
      const float level = row[column];
      cells[y / points_across * grid.width + x / points_across] +=
          level / (points_across * points_across);
    }
  }
  const float mean = std::reduce(cells.begin(), cells.end()) / static_cast<float>(cells.size());
  for (float& cell : cells) cell -= mean;
  return cells;
}

}  // namespace

bool CutDetector::is_cut(const Plane& luma) {
  const std::vector<float> before = std::exchange(last_, thumbnail(luma));
  if (std::exchange(size_, luma.size) != luma.size) return !before.empty();
  // Motion changes a few cells, or all of them a little. A cut changes many, by a large fraction of
  // the contrast.
  float change = 0, contrast = 0;
  size_t changed = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    change += std::abs(last_[i] - before[i]);
    contrast += (std::abs(last_[i]) + std::abs(before[i])) / 2;
    changed += std::abs(last_[i] - before[i]) > 8 ? 1 : 0;
  }
  return 4 * changed > before.size() && change > 0.6F * contrast;
}

}  // namespace npu
