// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/postprocess/merge.h"

#include <algorithm>

#include "npu/image/spatial_grid.h"

namespace npu {

namespace {

/// Whether the box reaches an edge of its view that is not also the frame's.
bool cut_off(const ViewDetection& detection, Size frame) {
  const Box& box = detection.object.box;
  const float slack = 2 + 0.1F * std::max(box.width, box.height);
  const Box reach =
      Box::around(box.centre(), box.width + slack, box.height + slack).intersection(Box::of(frame));
  return reach.intersection(detection.seen).area() < 0.999F * reach.area();
}

}  // namespace

std::vector<Object> merge_views(std::vector<ViewDetection> detections, Size frame, float overlap) {
  std::vector<Object> objects;
  objects.reserve(detections.size());
  if (std::ranges::adjacent_find(detections, std::not_equal_to(), &ViewDetection::view) ==
      detections.end()) {
    for (ViewDetection& detection : detections) objects.push_back(std::move(detection.object));
    return objects;
  }
  // Complete detections come first, by score. Cut-off ones follow, the largest first.
  const auto rank = [&](const ViewDetection& one) {
    return cut_off(one, frame) ? std::pair(0, one.object.box.area())
                               : std::pair(1, one.object.score);
  };
  std::ranges::stable_sort(detections, std::greater(), rank);

  SpatialGrid kept(frame, detections.size());
  for (const ViewDetection& next : detections) {
    const Box& box = next.object.box;
    const bool is_partial = cut_off(next, frame);
    const auto same = [&](size_t index) {
      const ViewDetection* other = &detections[index];
      const Box& other_box = other->object.box;
      const bool close = iou(box, other_box) > overlap ||
                         (is_partial && box.intersection(other_box).area() > 0.5F * box.area());
      return close && other->view != next.view && other->object.label == next.object.label;
    };
    if (std::ranges::any_of(kept.of(box), same)) continue;
    kept.add(box, &next - detections.data());
    objects.push_back(next.object);
  }
  std::ranges::stable_sort(objects, std::greater(), &Object::score);
  return objects;
}

}  // namespace npu
