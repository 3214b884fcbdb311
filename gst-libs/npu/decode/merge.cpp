// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/merge.h"

#include <algorithm>

#include "npu/image/neighbours.h"

namespace npu {
namespace {

/// Whether the box comes up to an edge of its view that is not also the frame's.
bool cut_off(const Sighting& sighting, Size frame) {
  const Box& box = sighting.object.box;
  const float slack = 2 + 0.1F * std::max(box.width, box.height);
  const Box reach =
      Box::around(box.centre(), box.width + slack, box.height + slack).intersection(Box::of(frame));
  return reach.intersection(sighting.seen).area() < 0.999F * reach.area();
}

}  // namespace

std::vector<Object> merge_views(std::vector<Sighting> sightings, Size frame, float overlap) {
  std::vector<Object> objects;
  objects.reserve(sightings.size());
  if (std::ranges::adjacent_find(sightings, std::not_equal_to(), &Sighting::view) ==
      sightings.end()) {
    for (Sighting& sighting : sightings) objects.push_back(std::move(sighting.object));
    return objects;
  }
  // Whole sightings choose first, by score; then the pieces, the largest first.
  const auto rank = [&](const Sighting& one) {
    return cut_off(one, frame) ? std::pair(0, one.object.box.area())
                               : std::pair(1, one.object.score);
  };
  std::ranges::stable_sort(sightings, std::greater(), rank);

  Neighbours kept(frame, sightings.size());
  for (const Sighting& next : sightings) {
    const Box& box = next.object.box;
    const bool piece = cut_off(next, frame);
    const auto same = [&](size_t index) {
      const Sighting* other = &sightings[index];
      const Box& other_box = other->object.box;
      const bool close = iou(box, other_box) > overlap ||
                         (piece && box.intersection(other_box).area() > 0.5F * box.area());
      return close && other->view != next.view && other->object.label == next.object.label;
    };
    if (std::ranges::any_of(kept.of(box), same)) continue;
    kept.add(box, &next - sightings.data());
    objects.push_back(next.object);
  }
  std::ranges::stable_sort(objects, std::greater(), &Object::score);
  return objects;
}

}  // namespace npu
