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
    if (object.has_track_key()) update_description(object, stage, results.frame);
  }
  if (stage.output.may_produce(Selection())) update_children(results, overlap);
}

void TrackMemory::update_description(Object& object, const Stage& stage, Size frame) {
  Entry& last = entries_[object];
  const auto embedding = std::ranges::find(object.embeddings, stage.model, &Embedding::model);
  if (embedding != object.embeddings.end()) {
    last.embedding = *embedding;
  } else if (last.embedding) {
    object.embeddings.emplace_back(*last.embedding).repeated = true;
  }

  const auto attribute = std::ranges::find(object.attributes, stage.model, &Attribute::model);
  if (attribute != object.attributes.end()) {
    if (auto* text = std::get_if<Text>(&attribute->value)) *text = last.readings.vote(*text);
    last.attribute = *attribute;
    last.attribute->repeated = true;
    last.attribute_box = object.box;
  } else if (last.attribute && last.attribute_box.area() > 0) {
    object.attributes.emplace_back(*last.attribute)
        .move(Affine::between(last.attribute_box, object.box), Box::of(frame));
  }

  if (object.mask) {
    last.mask = object.mask;
    last.mask_box = object.box;
  } else if (last.mask && last.mask_box.area() > 0 && stage.has_no_crop(object.id)) {
    object.mask = last.mask;
    object.mask->to_frame = last.mask->to_frame.then(Affine::between(last.mask_box, object.box));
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
  std::vector<std::pair<int, const Descendants*>> uncropped;
  for (const Object& object : results.objects) {
    if (!object.has_track_key() || object.stage == own_stage) continue;
    Descendants& last = entries_[object].children;
    if (stage.has_no_crop(object.id)) {
      uncropped.emplace_back(object.id, &last);
    } else {
      last.remember(object, found_in[object.id], results.frame);
    }
  }

  // One face can lie in the boxes of two people, and the other person's crop may have found it.
  const auto is_there = [&](const Object& child) {
    const bool found = std::ranges::any_of(children.of(child.box), [&](size_t index) {
      const Object& other = results.objects[index];
      return other.parent != child.parent && other.label == child.label &&
             iou(other.box, child.box) > overlap;
    });
    if (!found) children.add(child.box, results.objects.size());
    return found;
  };
  for (const auto& [id, last] : uncropped) last->repeat(id, results, is_there);
}

}  // namespace npu
