// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/results/results.h"

#include <algorithm>
#include <set>
#include <utility>

#include "npu/base/error.h"
#include "npu/base/text.h"

namespace npu {

void Object::move(const Affine& map, const Box& limit) {
  box = map(box).intersection(limit);
  if (corners) corners = corners->moved(map);
  for (Point& landmark : landmarks) landmark = map(landmark);
  if (mask) mask->to_frame = mask->to_frame.then(map);
  for (Attribute& attribute : attributes) attribute.move(map, limit);
}

Object Object::predicted_by(const Affine& map, Size frame) const {
  Object copy = *this;
  copy.move(map, Box::of(frame));
  copy.predicted = true;
  copy.foreign = false;
  copy.crossings.clear();
  for (Embedding& embedding : copy.embeddings) embedding.repeated = true;
  return copy;
}

bool Results::inferred() const {
  return std::ranges::any_of(stages, [](const Stage& stage) {
    return stage.state == Stage::State::ran && !stage.parents;
  });
}

bool Results::was_skipped(std::optional<int> stage) const {
  if (stage) return *stage < std::ssize(stages) && stages[*stage].was_skipped();
  // An application that adds objects may be decoding a model's tensors itself.
  return std::ranges::any_of(stages,
                             [](const Stage& one) { return !one.decoded && one.was_skipped(); });
}

bool Results::was_skipped(const Selection& selection) const {
  return std::ranges::any_of(stages, [&](const Stage& stage) {
    return stage.was_skipped() && (!stage.decoded || stage.output.may_produce(selection));
  });
}

std::vector<std::string> Results::known_labels() const {
  std::set<std::string> labels;
  for (const Stage& stage : stages) {
    if (stage.output.labels)
      labels.insert(stage.output.labels->begin(), stage.output.labels->end());
  }
  for (const Object& object : objects) labels.insert(lower(object.label));
  return {labels.begin(), labels.end()};
}

Object& Results::add(Object object) {
  if (objects.size() >= max_objects)
    throw Error("the frame has objects past the limit of {}", max_objects);
  const int last_id = std::max(objects.empty() ? -1 : objects.back().id,
                               withheld.empty() ? -1 : withheld.back().id);
  object.id = last_id + 1;
  object.box = object.box.finite() ? object.box.intersection(Box::of(frame)) : Box{};
  return objects.emplace_back(std::move(object));
}

void Results::add_withheld(Object object) {
  withheld.push_back(std::move(add(std::move(object))));
  objects.pop_back();
}

void Results::withhold(const std::function<bool(const Object&)>& is_unwanted) {
  // Parents come before their children.
  std::set<int> ids;
  for (const Object& object : objects) {
    if (!is_unwanted(object) && !(object.parent && ids.contains(*object.parent))) continue;
    ids.insert(object.id);
    withheld.push_back(object);
  }
  if (ids.empty()) return;
  std::erase_if(objects, [&](const Object& object) { return ids.contains(object.id); });
  std::ranges::sort(withheld, {}, &Object::id);
}

const Object* Results::find(int id) const {
  const auto found = std::ranges::lower_bound(objects, id, {}, &Object::id);
  return found != objects.end() && found->id == id ? &*found : nullptr;
}

Object* Results::find(int id) { return const_cast<Object*>(std::as_const(*this).find(id)); }

void Results::move(const Affine& to_picture, Size size) {
  frame = size;
  thumbnail.reset();
  for (Zone& zone : zones) {
    for (Point& point : zone.points) point = to_picture(point);
  }
  withhold([&](const Object& object) {
    return object.box.area() > 0 && to_picture(object.box).intersection(Box::of(size)).area() == 0;
  });
  for (Object& object : objects) object.move(to_picture, Box::of(size));
  for (Object& object : withheld) object.move(to_picture, Box::of(size));
  for (Attribute& attribute : attributes) attribute.move(to_picture, Box::of(size));
  const auto enlargement = static_cast<float>(std::max(to_picture.step_x(), to_picture.step_y()));
  for (Stage& stage : stages) {
    for (Box& box : stage.covered) box = to_picture(box);
    // Enlarging a frame adds no detail to it.
    if (stage.step > 1) stage.step *= enlargement;
  }
  if (motion) {
    for (Box& box : motion->boxes) box = to_picture(box).intersection(Box::of(size));
    std::erase_if(motion->boxes, [](const Box& box) { return box.area() == 0; });
  }
  features_to_frame = features_to_frame.then(to_picture);
}

}  // namespace npu
