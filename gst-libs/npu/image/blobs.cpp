// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/blobs.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace npu {
namespace {

/// The corners of the convex hull, by Andrew's monotone chain. Runs are already sorted as it needs.
std::vector<Point> hull_of(std::span<const PixelRun> blob) {
  std::vector<Point> hull;
  const auto add = [&](int x, int y, size_t fixed) {
    const Point next{static_cast<float>(x) + 0.5F, static_cast<float>(y) + 0.5F};
    while (hull.size() >= fixed + 2 && side_of(hull.end()[-2], hull.back(), next) <= 0)
      hull.pop_back();
    hull.push_back(next);
  };
  for (const PixelRun& run : blob) {
    add(run.begin, run.y, 0);
    add(run.end - 1, run.y, 0);
  }
  const size_t right_side = hull.size() - 1;
  for (auto run = blob.rbegin(); run != blob.rend(); ++run) {
    add(run->end - 1, run->y, right_side);
    add(run->begin, run->y, right_side);
  }
  return hull;
}

}  // namespace

std::vector<std::vector<PixelRun>> connected_runs(std::span<const PixelRun> runs) {
  std::vector<size_t> parents(runs.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t index) {
    while (parents[index] != index) index = parents[index] = parents[parents[index]];
    return index;
  };
  for (size_t i = 0, above = 0; i < runs.size(); ++i) {
    const PixelRun& run = runs[i];
    while (std::pair(runs[above].y, runs[above].end) < std::pair(run.y - 1, run.begin)) ++above;
    for (size_t other = above; runs[other].y < run.y && runs[other].begin <= run.end; ++other) {
      const auto [first, second] = std::minmax({root_of(other), root_of(i)});
      parents[second] = first;
    }
  }
  std::vector<std::vector<PixelRun>> blobs;
  std::vector<size_t> blob_of(runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    if (root_of(i) == i) {
      blob_of[i] = blobs.size();
      blobs.emplace_back();
    }
    blobs[blob_of[root_of(i)]].push_back(runs[i]);
  }
  return blobs;
}

// One side of the least rectangle lies along an edge of the hull.
Quad least_rectangle(std::span<const PixelRun> blob) {
  const std::vector<Point> hull = hull_of(blob);
  Quad best{{hull[0], hull[0], hull[0], hull[0]}};
  float least = INFINITY;
  for (size_t i = 1; i < hull.size(); ++i) {
    double x = hull[i].x - hull[i - 1].x, y = hull[i].y - hull[i - 1].y;
    const double length = std::sqrt(x * x + y * y);
    if (length == 0) continue;
    while (x < std::abs(y)) x = -std::exchange(y, x);
    const Affine to_edge{x / length, y / length, 0, -y / length, x / length, 0};
    const Point first = to_edge(hull[0]);
    Box box{first.x, first.y, 0, 0};
    for (const Point point : hull) {
      const Point turned = to_edge(point);
      box = box.bounds_with({turned.x, turned.y, 0, 0});
    }
    if (box.area() >= least) continue;
    least = box.area();
    best = Quad::turned(box, 0).moved(to_edge.inverse());
  }
  return best;
}

}  // namespace npu
