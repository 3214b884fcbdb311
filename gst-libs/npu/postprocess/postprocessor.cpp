// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/postprocess/postprocessor.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "npu/postprocess/plausibility.h"
#include "npu/preprocess/roi_pooler.h"

namespace npu {
namespace {

constexpr int usual_refined = 100;

std::vector<Tensor> named_outputs(const std::vector<Tensor>& outputs,
                                  const std::vector<std::string>& names) {
  std::vector<Tensor> chosen;
  for (const std::string& name : names) {
    const auto found =
        std::ranges::find(outputs, name, [](const Tensor& t) { return t.info.name; });
    if (found == outputs.end()) {
      throw Error("decoder.outputs names '{}', but the model gives {}", name, describe(outputs));
    }
    chosen.push_back(*found);
  }
  return chosen;
}

/// Of the cells that showed picture, not padding.
std::vector<Class> areas_of(const Segmentation& segmentation, const DecoderInput& labels) {
  const Grid<uint8_t>& grid = segmentation.grid;
  const Rect part = pixels_centred_in(grid.to_frame.inverse()(segmentation.box), grid.size);
  std::array<int, 256> counts{};
  for (int y = part.y; y < part.bottom(); ++y) {
    for (int x = part.x; x < part.right(); ++x) ++counts[grid.at(x, y)];
  }
  std::vector<Class> areas;
  for (int index = 0; index < std::ssize(counts); ++index) {
    if (counts[index] == 0) continue;
    areas.push_back({index, labels.label(index),
                     static_cast<float>(1.0 * counts[index] / part.width / part.height)});
  }
  return areas;
}

}  // namespace

Postprocessor::Postprocessor(DecoderOverrides overrides, Selection selection)
    : overrides_(std::move(overrides)), selection_(std::move(selection)) {
  if (!overrides_.type.empty()) find_decoder(overrides_.type);
}

void Postprocessor::adopt(const std::shared_ptr<const Model>& model) {
  spec_ = model->card.decoder;
  if (!overrides_.type.empty()) spec_.type = overrides_.type;
  if (overrides_.threshold) spec_.threshold = overrides_.threshold;
  spec_.nms_threshold = overrides_.nms_threshold.value_or(spec_.nms_threshold);
  if (overrides_.top_k) spec_.top_k = overrides_.top_k;
  if (!overrides_.labels.empty()) spec_.labels = overrides_.labels;
  decoder_ = with_context(model->card.origin, [&] { return find_decoder(spec_.type); });
  model_ = model;
  describes_ = proven_ = false;
  forget_tracks();
  labels_ = labels_before_ = labels_after_ = nullptr;
  stray_selection_.clear();
  auto labels = detected_labels(spec_);
  if (!labels) return;
  for (std::string& label : *labels) label = lower(label);
  if (const std::string stray = selection_.first_outside(*labels); !stray.empty()) {
    stray_selection_ = fmt::format("select names '{}', which {} does not give. {}", stray,
                                   model->card.name, suggest(stray, *labels));
  }
  std::erase_if(*labels,
                [&](const std::string& label) { return !selection_.has({.label = label}); });
  labels_after_ = labels_ = std::make_shared<std::vector<std::string>>(std::move(*labels));
}

/// Notes what may lie unseen in the objects that got no crop, and gives those with a track the
/// children that they last had.
void Postprocessor::cover_withheld(Results& results, int first_new_id) {
  last_said_.begin_frame(results);
  std::map<int, std::vector<Object>> found_in;
  for (const Object& child : results.objects) {
    if (results.tracked && child.id >= first_new_id && child.parent)
      found_in[*child.parent].push_back(child);
  }
  std::vector<Object> repeated;
  for (Object& object : results.objects) {
    if (object.withheld) object.unsearched = united(object.unsearched, labels_);
    // On a skipped frame, a tracker of the children would predict them too.
    if (!object.track || results.skipped) continue;
    Said& last = last_said_[object];
    if (!object.withheld) {
      last = {.children = std::move(found_in[object.id]), .box = object.box};
      continue;
    }
    for (const Object& child : last.children) {
      Object& moved = repeated.emplace_back(child);
      moved.move(Affine::between(last.box, object.box), Box::of(results.frame));
      moved.parent = object.id;
      moved.predicted = true;
    }
  }
  for (Object& child : repeated) results.add(std::move(child));
}

/// Gives tracks that were not cropped on this frame what the model last said of them.
void Postprocessor::repeat_for_tracks(Results& results) {
  last_said_.begin_frame(results);
  for (Object& object : results.objects) {
    if (!object.track) continue;
    Said& last = last_said_[object];
    const auto embedding = std::ranges::find(object.embeddings, model_, &Embedding::model);
    if (embedding != object.embeddings.end()) {
      last.embedding = embedding->values;
    } else if (!last.embedding.empty()) {
      object.embeddings.push_back({model_, last.embedding, true});
    }
    const auto attribute = std::ranges::find(object.attributes, model_, &Attribute::model);
    if (attribute != object.attributes.end()) {
      last.attribute = *attribute;
      last.box = object.box;
    } else if (last.attribute && last.box.area() > 0) {
      object.attributes.emplace_back(*last.attribute)
          .move(Affine::between(last.box, object.box), Box::of(results.frame));
    }
  }
}

Decoded Postprocessor::decode(const Inference& inference, const Object* subject) {
  const std::vector<Tensor> chosen = named_outputs(inference.outputs, spec_.outputs);
  const Size size = model_->card.input.size;
  Decoded decoded =
      decoder_({spec_, size, chosen.empty() ? inference.outputs : chosen, subject, &inference});
  if (proven_ || !labels_ || decoded.objects.empty()) return decoded;
  if (const std::string odd = why_implausible(decoded.objects, size); !odd.empty()) {
    throw Error(
        "the {} decoder makes no sense of {}: {}. Check decoder.type, anchors, units and "
        "activation in the card.",
        spec_.type, describe(inference.outputs), odd);
  }
  proven_ = true;
  return decoded;
}

/// Adds what was said of the crop as a whole to its object, or else to the frame.
void Postprocessor::add_description(const Inference& run, const Box& seen, Decoded& decoded,
                                    Results& results) {
  if (decoded.embedding.empty() && !decoded.attribute && !decoded.mask) return;
  describes_ = true;
  Object* subject = run.region.object ? results.find(*run.region.object) : nullptr;
  if (run.region.object && !subject) return;
  if (!subject && run.region.box.pixels_in(results.frame).size() != results.frame) {
    results.note_label("region");
    subject = &results.add({.label = "region", .box = run.region.box});
  }
  if (!decoded.embedding.empty()) {
    (subject ? subject->embeddings : results.embeddings)
        .push_back({model_, std::move(decoded.embedding)});
  }
  if (decoded.mask && subject && !subject->mask) {
    decoded.mask->to_frame = decoded.mask->to_frame.then(run.placement.to_frame);
    subject->mask = std::move(decoded.mask);
  }
  if (!decoded.attribute) return;
  Attribute attribute{model_, std::move(*decoded.attribute)};
  attribute.move(run.placement.to_frame, seen);
  if (auto* segmentation = std::get_if<Segmentation>(&attribute.value))
    segmentation->areas = areas_of(*segmentation, {spec_});
  (subject ? subject->attributes : results.attributes).push_back(std::move(attribute));
}

bool Postprocessor::add_runs(const Inferences& inferences, Results& results) {
  const Box frame = Box::of(results.frame);
  bool sound = true;
  std::vector<ViewDetection> detections;
  std::set<int> refined;
  for (size_t view = 0; view < inferences.runs.size(); ++view) {
    const Inference& run = inferences.runs[view];
    const Object* subject = run.region.object ? results.find(*run.region.object) : nullptr;
    Decoded decoded = decode(run, subject);
    sound = sound && !decoded.invalid;
    const std::optional<int> parent =
        decoded.refines && subject ? subject->parent : run.region.object;
    if (decoded.refines && subject) refined.insert(subject->id);

    const Affine& to_frame = run.placement.to_frame;
    const Box seen =
        decoded.refines ? frame : to_frame(Box::of(run.placement.content)).intersection(frame);
    add_description(run, seen, decoded, results);
    for (Object& object : decoded.objects) {
      object.parent = parent;
      object.move(to_frame, frame);
      // What lies wholly in the padding was not in the picture.
      if (selection_.has(object) && object.box.intersection(seen).area() > 0) {
        detections.push_back({std::move(object), view, seen});
      }
    }
    if (detections.size() > Results::max_objects) {
      throw Error(
          "its crops give objects past the limit of {} for a frame. Raise threshold, or set top-k.",
          Results::max_objects);
    }
    if (decoded.features.empty()) continue;
    if (inferences.runs.size() > 1)
      throw Error("proposals can be made from one view of a frame, not from {}",
                  inferences.runs.size());
    results.features =
        std::make_shared<FeatureMaps>(std::move(decoded.features), model_->card.input.size);
    results.features_to_frame = to_frame;
  }
  std::erase_if(results.objects, [&](const Object& object) { return refined.contains(object.id); });
  const int most = refined.empty() ? 0 : spec_.top_k.value_or(usual_refined);
  std::vector<Object> objects =
      merge_views(std::move(detections), results.frame, spec_.nms_threshold);
  if (most > 0 && std::ssize(objects) > most) objects.resize(most);
  for (Object& object : objects) results.add(std::move(object));
  return sound;
}

bool Postprocessor::apply(const Inferences& inferences, Results& results) {
  if (inferences.model != model_) adopt(inferences.model);
  const int first_new_id = results.objects.empty() ? 0 : results.objects.back().id + 1;
  const bool sound =
      with_context(model_->card.origin, [&] { return add_runs(inferences, results); });
  if (describes_) repeat_for_tracks(results);
  if (labels_) {
    cover_withheld(results, first_new_id);
    if (std::exchange(labels_before_, results.labels) != results.labels)
      labels_after_ = united(results.labels, labels_);
    results.labels = labels_after_;
  }
  for (Object& object : results.objects) object.withheld = false;
  return sound;
}

}  // namespace npu
