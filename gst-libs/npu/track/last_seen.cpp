// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/last_seen.h"

#include <atomic>
#include <map>

#include "npu/track/assignment.h"

namespace npu {

void LastSeen::remember(const Object& found, std::span<Object* const> found_inside, Size frame) {
  constexpr float min_iou = 0.2F;
  static std::atomic<int64_t> last_part{0};

  std::vector<Match> possible;
  for (size_t column = 0; column < inside.size(); ++column) {
    const Object& before = inside[column];
    const Box expected =
        Affine::between(object.box, found.box)(before.box).intersection(Box::of(frame));
    for (size_t row = 0; row < found_inside.size(); ++row) {
      const Object& child = *found_inside[row];
      const float overlap = iou(child.box, expected);
      if (overlap >= min_iou && !child.track_key && child.label == before.label)
        possible.push_back({row, column, overlap});
    }
  }
  for (const Match& match : assign(possible))
    found_inside[match.row]->track_key = inside[match.column].track_key;

  object = found;
  inside.clear();
  for (Object* child : found_inside) {
    if (!child->track_key) child->track_key = TrackKey{.number = ++last_part};
    inside.push_back(*child);
  }
}

Object LastSeen::moved_to(const Box& box, Size frame) const {
  Object moved = object.predicted_by(Affine::between(object.box, box), frame);
  moved.box = box;
  return moved;
}

void LastSeen::repeat_inside(int id, Results& results,
                             const std::function<bool(const Object&)>& is_duplicate) const {
  if (inside.empty() || object.box.area() <= 0) return;
  const Affine movement = Affine::between(object.box, results.find(id)->box);
  std::map<int, int> new_ids{{object.id, id}};
  for (const Object& before : inside) {
    const auto parent = new_ids.find(before.parent.value());
    if (parent == new_ids.end()) continue;
    Object child = before.predicted_by(movement, results.frame);
    child.parent = parent->second;
    if (!is_duplicate || !is_duplicate(child))
      new_ids[before.id] = results.add(std::move(child)).id;
  }
}

}  // namespace npu
