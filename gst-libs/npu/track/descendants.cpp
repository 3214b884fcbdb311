// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/descendants.h"

#include <atomic>
#include <map>

#include "npu/track/assignment.h"

namespace npu {

void Descendants::remember(const Object& root, std::span<Object* const> found, Size frame) {
  constexpr float min_iou = 0.2F;
  static std::atomic<int64_t> last_part{0};

  std::vector<Match> possible;
  for (size_t column = 0; column < objects_.size(); ++column) {
    const Object& before = objects_[column];
    const Box expected =
        Affine::between(root_box_, root.box)(before.box).intersection(Box::of(frame));
    for (size_t row = 0; row < found.size(); ++row) {
      const float overlap = iou(found[row]->box, expected);
      if (overlap >= min_iou && !found[row]->part && found[row]->label == before.label)
        possible.push_back({row, column, overlap});
    }
  }
  for (const Match& match : assign(possible)) found[match.row]->part = objects_[match.column].part;

  objects_.clear();
  for (Object* object : found) {
    if (!object->part) object->part = ++last_part;
    objects_.push_back(*object);
  }
  root_id_ = root.id;
  root_box_ = root.box;
}

void Descendants::repeat(int root_id, Results& results,
                         const std::function<bool(const Object&)>& is_there) const {
  if (objects_.empty() || root_box_.area() <= 0) return;
  const Affine movement = Affine::between(root_box_, results.find(root_id)->box);
  std::map<int, int> new_ids{{root_id_, root_id}};
  for (const Object& before : objects_) {
    const auto parent = new_ids.find(before.parent.value());
    if (parent == new_ids.end()) continue;
    Object object = before.predicted_by(movement, results.frame);
    object.parent = parent->second;
    if (!is_there || !is_there(object)) new_ids[before.id] = results.add(std::move(object)).id;
  }
}

}  // namespace npu
