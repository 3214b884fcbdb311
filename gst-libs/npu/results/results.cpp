// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/results/results.h"

#include <algorithm>
#include <utility>

#include "npu/base/error.h"
#include "npu/base/text.h"

namespace npu {

void Object::move(const Affine& map, const Box& limit) {
  box = map(box).intersection(limit);
  for (Point& landmark : landmarks) landmark = map(landmark);
  if (mask) mask->to_frame = mask->to_frame.then(map);
  for (Attribute& attribute : attributes) attribute.move(map, limit);
}

void Results::note_label(const std::string& label) {
  if (labels && std::ranges::count(*labels, lower(label)) > 0) return;
  labels = united(labels, std::make_shared<std::vector<std::string>>(1, lower(label)));
}

Object& Results::add(Object object) {
  if (objects.size() >= max_objects)
    throw Error("the frame has objects past the limit of {}", max_objects);
  object.id = objects.empty() ? 0 : objects.back().id + 1;
  object.box = object.box.finite() ? object.box.intersection(Box::of(frame)) : Box{};
  return objects.emplace_back(std::move(object));
}

const Object* Results::find(int id) const {
  const auto found = std::ranges::lower_bound(objects, id, {}, &Object::id);
  return found != objects.end() && found->id == id ? &*found : nullptr;
}

Object* Results::find(int id) { return const_cast<Object*>(std::as_const(*this).find(id)); }

void Results::move(const Affine& to_picture, Size size) {
  frame = size;
  for (Zone& zone : zones) {
    for (Point& point : zone.points) point = to_picture(point);
  }
  std::erase_if(objects, [&](const Object& object) {
    return object.box.area() > 0 && to_picture(object.box).intersection(Box::of(size)).area() == 0;
  });
  for (Object& object : objects) object.move(to_picture, Box::of(size));
  for (Attribute& attribute : attributes) attribute.move(to_picture, Box::of(size));
  features_to_frame = features_to_frame.then(to_picture);
}

Labels united(const Labels& some, const Labels& others) {
  if (!some || !others) return some ? some : others;
  auto all = std::make_shared<std::vector<std::string>>(*some);
  all->insert(all->end(), others->begin(), others->end());
  return all;
}

Selection::Selection(const std::string& labels) : labels_(split(lower(labels), ",")) {}

bool Selection::has(const Object& object) const {
  return everything() || std::ranges::find(labels_, lower(object.label)) != labels_.end();
}

bool Selection::has_any(const std::vector<std::string>& labels) const {
  return std::ranges::find_first_of(labels_, labels) != labels_.end();
}

std::string Selection::first_outside(const std::vector<std::string>& labels) const {
  for (const std::string& label : labels_) {
    if (std::ranges::find(labels, label) == labels.end()) return label;
  }
  return "";
}

}  // namespace npu
