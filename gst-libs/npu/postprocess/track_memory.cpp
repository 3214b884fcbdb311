// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/postprocess/track_memory.h"

#include <algorithm>
#include <map>

#include "npu/image/spatial_grid.h"

namespace npu {

void TrackMemory::update(Results& results, float overlap) {
  const Stage& stage = results.stages.back();
  if (results.trackers == 0 || !stage.parents) return;
  entries_.begin_frame(results);
  for (Object& object : results.objects) {
    if (object.track_key) update_description(object, stage, results.frame);
  }
  if (stage.output.may_produce(Selection())) update_children(results, overlap);
}

void TrackMemory::update_description(Object& object, const Stage& stage, Size frame) {
  Entry& entry = entries_[object];
  const auto embedding = std::ranges::find(object.embeddings, stage.model, &Embedding::model);
  const auto attribute = std::ranges::find(object.attributes, stage.model, &Attribute::model);
  Object found{.box = object.box, .mask = object.mask};
  if (embedding != object.embeddings.end()) found.embeddings = {*embedding};
  if (attribute != object.attributes.end()) {
    if (auto* text = std::get_if<Text>(&attribute->value)) *text = entry.readings.vote(*text);
    found.attributes.emplace_back(*attribute).repeated = true;
  }

  // A mask does not say which stage made it, so it counts only for a stage that gives nothing else.
  const auto is_described = [](const Object& one) {
    return !one.embeddings.empty() || !one.attributes.empty();
  };
  Object& last = entry.description.object;
  if (is_described(found) || (found.mask && !is_described(last))) {
    last = std::move(found);
  } else if (last.box.area() > 0) {
    Object repeated = entry.description.moved_to(object.box, frame);
    std::ranges::move(repeated.embeddings, std::back_inserter(object.embeddings));
    std::ranges::move(repeated.attributes, std::back_inserter(object.attributes));
    if (!object.mask && stage.has_no_crop(object.id)) object.mask = std::move(repeated.mask);
  }
}

void TrackMemory::update_children(Results& results, float overlap) {
  const Stage& stage = results.stages.back();
  const int own_stage = static_cast<int>(results.stages.size()) - 1;
  std::map<int, std::vector<Object*>> found_in;
  SpatialGrid children(results.frame, results.objects.size());
  for (Object& object : results.objects) {
    if (object.stage != own_stage || !object.parent) continue;
    found_in[*object.parent].push_back(&object);
    children.add(object.box, &object - results.objects.data());
  }
  std::vector<std::pair<int, const LastSeen*>> uncropped;
  for (const Object& object : results.objects) {
    if (!object.track_key || object.stage == own_stage) continue;
    LastSeen& last = entries_[object].children;
    if (stage.has_no_crop(object.id)) {
      uncropped.emplace_back(object.id, &last);
    } else {
      last.remember(object, found_in[object.id], results.frame);
    }
  }

  // One face can lie in the boxes of two people, and the other person's crop may have found it.
  const auto is_duplicate = [&](const Object& child) {
    const bool found = std::ranges::any_of(children.of(child.box), [&](size_t index) {
      const Object& other = results.objects[index];
      return other.parent != child.parent && other.label == child.label &&
             iou(other.box, child.box) > overlap;
    });
    if (!found) children.add(child.box, results.objects.size());
    return found;
  };
  for (const auto& [id, last] : uncropped) last->repeat_inside(id, results, is_duplicate);
}

}  // namespace npu
