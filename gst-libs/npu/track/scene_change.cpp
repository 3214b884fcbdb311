// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/scene_change.h"

#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace npu {
namespace {

constexpr Size thumbnail{64, 36};
/// The largest shift that is looked for, in the thumbnail's pixels.
constexpr Size max_shift{16, 8};
/// Cuts are judged on square cells of this side.
constexpr int cell_side = 4;
constexpr int cell_count = thumbnail.width * thumbnail.height / (cell_side * cell_side);

/// Each pixel is the mean of four points.
std::vector<float> thumbnail_of(const Plane& luma) {
  constexpr Size points{2 * thumbnail.width, 2 * thumbnail.height};
  std::array<int, points.width> columns{};
  for (int x = 0; x < points.width; ++x)
    columns[x] = (2 * x + 1) * luma.size.width / (2 * points.width);
  const auto row_at = [&](int y) {
    return luma.row((2 * y + 1) * luma.size.height / (2 * points.height));
  };
  std::vector<float> pixels(thumbnail.width * thumbnail.height);
  for (int y = 0; y < thumbnail.height; ++y) {
    const uint8_t *upper = row_at(2 * y), *lower = row_at(2 * y + 1);
    for (int x = 0; x < thumbnail.width; ++x) {
      const int left = columns[2 * x], right = columns[2 * x + 1];
      pixels[y * thumbnail.width + x] =
          static_cast<float>(upper[left] + upper[right] + lower[left] + lower[right]) / 4;
    }
  }
  return pixels;
}

/// The mean of each cell less the overall mean, and the mean size of those values.
std::pair<std::array<float, cell_count>, float> cells_of(std::span<const float> pixels) {
  std::array<float, cell_count> cells{};
  for (int y = 0; y < thumbnail.height; ++y) {
    for (int x = 0; x < thumbnail.width; ++x)
      cells[y / cell_side * (thumbnail.width / cell_side) + x / cell_side] +=
          pixels[y * thumbnail.width + x] / (cell_side * cell_side);
  }
  const float mean = std::reduce(cells.begin(), cells.end()) / cell_count;
  float contrast = 0;
  for (float& cell : cells) contrast += std::abs(cell -= mean) / cell_count;
  return {cells, contrast};
}

/// Motion changes a few cells, or all of them a little. A change of light scales them. A cut
/// changes many, by a large fraction of the contrast.
bool is_cut(std::span<const float> first, std::span<const float> second) {
  const auto [before, old_contrast] = cells_of(first);
  const auto [now, contrast] = cells_of(second);
  for (const float gain : {1.F, std::clamp(contrast / (old_contrast + 1e-3F), 0.2F, 5.F)}) {
    float change = 0;
    int changed = 0;
    for (int i = 0; i < cell_count; ++i) {
      const float difference = std::abs(now[i] - gain * before[i]);
      change += difference / cell_count;
      changed += difference > 8 * std::min(gain, 1.F) ? 1 : 0;
    }
    if (4 * changed <= cell_count || change <= 0.3F * (contrast + gain * old_contrast))
      return false;
  }
  return true;
}

/// The mean difference between the pictures where they overlap, if the first is moved by (dx, dy).
/// It reads one row in `row_step`.
float difference_at(std::span<const float> before, std::span<const float> now, int dx, int dy,
                    int row_step = 1) {
  const int left = std::max(dx, 0), count = thumbnail.width - std::abs(dx);
  std::array<float, thumbnail.width> sums{};
  int rows = 0;
  for (int y = std::max(dy, 0); y < thumbnail.height + std::min(dy, 0); y += row_step, ++rows) {
    const float* moved = &before[(y - dy) * thumbnail.width + left - dx];
    const float* seen = &now[y * thumbnail.width + left];
    for (int x = 0; x < count; ++x) sums[x] += std::abs(seen[x] - moved[x]);
  }
  return std::reduce(sums.begin(), sums.end()) / static_cast<float>(rows * count);
}

/// Returns the shift in the thumbnail's pixels, if one explains most of the difference.
std::optional<Point> find_shift(std::span<const float> before, std::span<const float> now) {
  constexpr float min_difference = 4;
  const float unmoved = difference_at(before, now, 0, 0);
  if (unmoved < min_difference) return std::nullopt;
  int best_x = 0, best_y = 0;
  float smallest = difference_at(before, now, 0, 0, cell_side);
  for (int dy = -max_shift.height; dy <= max_shift.height; ++dy) {
    for (int dx = -max_shift.width; dx <= max_shift.width; ++dx) {
      const float difference = difference_at(before, now, dx, dy, cell_side);
      if (difference < smallest)
        std::tie(smallest, best_x, best_y) = std::tuple(difference, dx, dy);
    }
  }
  const auto at = [&](int dx, int dy) {
    return difference_at(before, now, best_x + dx, best_y + dy);
  };
  smallest = at(0, 0);
  if (smallest > 0.4F * unmoved) return std::nullopt;
  // The difference rises in a V from the true shift.
  const auto refined = [&](int whole, float lower, float higher) {
    const float slope = std::max({lower - smallest, higher - smallest, 1e-3F});
    return static_cast<float>(whole) + std::clamp((lower - higher) / (2 * slope), -0.5F, 0.5F);
  };
  return Point{refined(best_x, at(-1, 0), at(1, 0)), refined(best_y, at(0, -1), at(0, 1))};
}

SceneChange change_between(const Thumbnail* before, const Thumbnail& now) {
  if (!before) return {};
  if (before->frame != now.frame) return {.cut = true};
  if (const std::optional<Point> shift = find_shift(before->pixels, now.pixels))
    return {.shift = Affine::between(Box::of(thumbnail), Box::of(now.frame))(*shift)};
  return {.cut = is_cut(before->pixels, now.pixels)};
}

}  // namespace

SceneChange SceneChangeDetector::compare_with_previous(const Plane& luma, Results& results) {
  if (!results.thumbnail) {
    Thumbnail now{luma.size, thumbnail_of(luma), last_};
    now.change = change_between(last_.get(), now);
    results.thumbnail = std::make_shared<Thumbnail>(std::move(now));
  }
  const std::shared_ptr<const Thumbnail> before = std::exchange(last_, results.thumbnail);
  // If frames were dropped on the way here, the change since the last one that came is needed.
  return last_->previous.lock() == before ? last_->change : change_between(before.get(), *last_);
}

}  // namespace npu
