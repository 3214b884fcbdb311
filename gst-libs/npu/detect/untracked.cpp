// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/detect/untracked.h"

#include <algorithm>

#include "npu/detect/schedule.h"

namespace npu {

void UntrackedObjects::update(Results& results, std::span<const Box> searched, const Motion& motion,
                              float track_threshold) {
  const auto is_own = [&](const Object& object) {
    return object.stage == std::ssize(results.stages) - 1;
  };
  std::erase_if(kept_, [&](Kept& kept) {
    const Box& box = kept.last.object.box;
    const auto any_covers = [&](std::span<const Box> parts, float share) {
      return std::ranges::any_of(parts, [&](const Box& part) {
        return part.intersection(box).area() >= share * box.area();
      });
    };
    const auto replaces = [&](const Object& other) {
      return is_own(other) && other.label == kept.last.object.label &&
             iou(other.box, box) > same_object_iou;
    };
    if (kept.frames_since_moved > 0 || any_covers(motion.boxes, 0.5F)) ++kept.frames_since_moved;
    return kept.frames_since_moved >= search_interval || any_covers(searched, 0.99F) ||
           std::ranges::any_of(results.objects, replaces);
  });
  const size_t earlier = kept_.size();
  // A still weaker object comes and goes from scan to scan, so it would often be repeated wrongly.
  const float min_score = track_threshold * 2 / 3;
  for (const Object& object : results.objects) {
    if (is_own(object) && !object.track() && object.score >= min_score) kept_.push_back({{object}});
  }
  for (const Kept& kept : std::span(kept_).first(earlier))
    results.add(kept.last.moved_to(kept.last.object.box, results.frame));
}

}  // namespace npu
