// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/postprocess/postprocessor.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "npu/decode/registry.h"
#include "npu/image/spatial_grid.h"
#include "npu/postprocess/plausibility.h"
#include "npu/preprocess/roi_pooler.h"

namespace npu {
namespace {

constexpr int default_refined_top_k = 100;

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

/// A single label, or labels that are numbered from 1, leave out the background.
std::string area_label(const DecoderSpec& spec, int index) {
  const bool has_one = spec.labels.size() == 1;
  if (index == 0 && (has_one || (!spec.labels.empty() && spec.labels[0].empty())))
    return "background";
  return has_one && index == 1 ? spec.labels[0] : DecoderInput{spec}.label(index);
}

/// Returns each class's share of the cells that show the picture. Padding is not counted.
std::vector<Class> areas_of(const Segmentation& segmentation, const DecoderSpec& spec) {
  const Grid<uint8_t>& grid = segmentation.grid;
  const Rect part = pixels_centred_in(grid.to_frame.inverse()(segmentation.box), grid.size);
  std::array<int, 256> counts{};
  for (int y = part.y; y < part.bottom(); ++y) {
    for (int x = part.x; x < part.right(); ++x) ++counts[grid.at(x, y)];
  }
  std::vector<Class> areas;
  for (int index = 0; index < std::ssize(counts); ++index) {
    if (counts[index] == 0) continue;
    areas.push_back({index, area_label(spec, index),
                     static_cast<float>(1.0 * counts[index] / part.width / part.height)});
  }
  return areas;
}

/// Whether two boxes are of one object, and hiding `reported` hides `box` too. A wide view may give
/// only a rough box, or one for two small objects.
bool is_covered_by(const Box& box, const Box& reported) {
  const float overlap = iou(box, reported);
  const bool is_inside = box.intersection(reported).area() > 0.9F * box.area();
  return overlap > (is_inside ? 0.4F : 0.7F);
}

/// The object that the run's crop was cut for, or null.
Object* subject_of(const Inference& run, Results& results) {
  return run.region.object ? results.find(*run.region.object) : nullptr;
}

/// A view is as good as the worse of what its pixels and its embedding show.
float quality_of(std::span<const float> embedding, const Region& region, const DecoderSpec& spec) {
  if (!spec.impostors) return 1;
  return std::min(region.quality, spec.nuisance ? spec.nuisance->quality_of(embedding) : 1);
}

}  // namespace

DecoderSpec DecoderOverrides::applied_to(DecoderSpec spec) const {
  if (!type.empty()) spec.type = type;
  if (threshold) spec.threshold = threshold;
  if (nms_threshold) spec.nms_threshold = *nms_threshold;
  if (top_k) spec.top_k = top_k;
  if (!labels.empty()) spec.labels = labels;
  return spec;
}

void Postprocessor::configure(DecoderOverrides overrides, Selection selection) {
  if (!overrides.type.empty()) require_decoder(overrides.type);
  overrides_ = std::move(overrides);
  selection_ = std::move(selection);
  decoder_ = nullptr;
}

void Postprocessor::prepare_for(const std::shared_ptr<const Model>& model) {
  if (std::exchange(model_, model) != model) forget_tracks();
  decoder_ = nullptr;
  spec_ = overrides_.applied_to(model->card.decoder);
  const Decoder* decoder =
      with_context(model->card.origin, [&] { return &require_decoder(spec_.type); });
  if (const auto unread = unread_keys(spec_, *decoder);
      !unread.empty() && overrides_.type.empty()) {
    throw Error(ErrorKind::settings, "{} sets decoder.{}, which the {} decoder does not read.",
                model->card.origin, join(unread, " and decoder."), spec_.type);
  }
  decoder_ = decoder;
  has_been_plausible_ = false;
  output_ = unselected_output_ = stage_output(spec_);
  if (!output_.labels) return;
  std::vector<std::string> selected = *output_.labels;
  std::erase_if(selected, [&](const std::string& label) { return !selection_.has(label); });
  output_.labels = std::make_shared<std::vector<std::string>>(std::move(selected));
}

/// An application's own decoder does not declare its labels, so they are noted as they appear.
void Postprocessor::learn_label(const std::string& label) {
  constexpr size_t max_labels = 2000;
  if (output_.lists(lower(label)) || (output_.labels && output_.labels->size() >= max_labels))
    return;
  auto labels = output_.labels ? *output_.labels : std::vector<std::string>();
  labels.push_back(lower(label));
  output_.labels = std::make_shared<std::vector<std::string>>(std::move(labels));
}

/// Marks the stage as failed if a tensor holds invalid values.
Decoded Postprocessor::decode(const Inference& run, const DecoderSpec& spec, Results& results) {
  const std::vector<Tensor> chosen = named_outputs(run.outputs, spec.outputs);
  const DecoderInput input{spec, run.placement.input, chosen.empty() ? run.outputs : chosen,
                           subject_of(run, results), &run};
  try {
    Decoded decoded = decoder_->decode(input);
    if (decoded.invalid) results.stages.back().state = Stage::State::failed;
    return decoded;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::format) throw;
    const Decoder* best = best_decoder(input.tensors, input.size);
    if (!best || best == decoder_) throw;
    throw Error(ErrorKind::format, "{} The {} decoder can read these shapes.", error.what(),
                best->name);
  }
}

void Postprocessor::check_plausible(const Decoded& decoded, const Inference& inference) {
  if (decoded.score_step > 0.25F) {
    throw Error(
        "its output is quantised with one step, {:.3g}, for boxes and scores, so it cannot hold "
        "scores of 0 to 1. Leave its last layers in float, as `gst-npu compile` does.",
        decoded.score_step);
  }
  if (output_.open || decoded.objects.empty()) return;
  const std::string reason = why_implausible(decoded.objects, inference.placement.input);
  if (!reason.empty()) {
    throw Error(
        "the {} decoder makes no sense of {}: {}. Check decoder.type, anchors, units and "
        "activation in the card.",
        spec_.type, describe(inference.outputs), reason);
  }
  has_been_plausible_ = true;
}

bool Postprocessor::move_to_frame(ViewDetection& detection, const Placement& placement,
                                  const Results& results) const {
  Object& object = detection.object;
  object.stage = std::ssize(results.stages) - 1;
  object.move(placement.to_frame_near(object.box.centre()), Box::of(results.frame));
  return selection_.has(object.label) && object.box.intersection(detection.seen).area() > 0;
}

/// Adds a crop's embedding, mask and attribute to the crop's object, or else to the frame.
void Postprocessor::add_description(const Inference& run, const Box& seen, Decoded& decoded,
                                    Results& results) {
  if (decoded.embedding.empty() && !decoded.attribute && !decoded.mask) return;
  Object* subject = subject_of(run, results);
  if (run.region.object && !subject) return;
  if (!subject && run.region.box.pixels_in(results.frame).size() != results.frame) {
    subject = &results.add(
        {.stage = std::ssize(results.stages) - 1, .label = "region", .box = run.region.box});
  }
  if (!decoded.embedding.empty()) {
    std::vector<Embedding>& embeddings = subject ? subject->embeddings : results.embeddings;
    if (!run.region.mirrored) {
      const float quality = quality_of(decoded.embedding, run.region, spec_);
      embeddings.push_back({model_, std::move(decoded.embedding), false, quality});
    } else if (!embeddings.empty() && embeddings.back().model == model_) {
      std::vector<float>& both = embeddings.back().values;
      std::ranges::transform(both, decoded.embedding, both.begin(), std::plus());
      normalise(both);
      embeddings.back().quality = quality_of(both, run.region, spec_);
    }
  }
  if (decoded.mask && subject && !subject->mask) {
    decoded.mask->to_frame = decoded.mask->to_frame.then(run.placement.to_frame);
    subject->mask = std::move(decoded.mask);
  }
  if (!decoded.attribute) return;
  Attribute attribute{model_, std::move(*decoded.attribute)};
  attribute.move(run.placement.to_frame, seen);
  if (auto* segmentation = std::get_if<Segmentation>(&attribute.value))
    segmentation->areas = areas_of(*segmentation, spec_);
  (subject ? subject->attributes : results.attributes).push_back(std::move(attribute));
}

void Postprocessor::add_runs(const Inferences& inferences, Results& results) {
  const Box frame = Box::of(results.frame);
  Stage& stage = results.stages.back();
  std::vector<ViewDetection> detections;
  std::set<int> refined;
  for (size_t view = 0; view < inferences.runs.size(); ++view) {
    const Inference& run = inferences.runs[view];
    if (run.region.only_for_blur) continue;
    if (run.region.mirrored && !output_.embeddings)
      throw Error("npuresizer mirror=true is for a model that gives embeddings");
    Decoded decoded = decode(run, spec_, results);
    if (!has_been_plausible_) check_plausible(decoded, run);
    // An R-CNN always keeps only its best proposals, and its head decides which are objects.
    stage.truncated |= decoded.truncated && decoded.features.empty();
    const Object* proposal = decoded.refines ? subject_of(run, results) : nullptr;
    const std::optional<int> parent = proposal ? proposal->parent : run.region.object;
    if (proposal) refined.insert(proposal->id);

    const Box seen = decoded.refines ? frame : run.placement.seen().intersection(frame);
    add_description(run, seen, decoded, results);
    for (Object& object : decoded.objects) {
      object.parent = parent;
      ViewDetection detection{std::move(object), view, seen};
      if (move_to_frame(detection, run.placement, results))
        detections.push_back(std::move(detection));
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
        std::make_shared<FeatureMaps>(std::move(decoded.features), run.placement.input);
    results.features_to_frame = run.placement.to_frame;
  }
  std::erase_if(results.objects, [&](const Object& object) { return refined.contains(object.id); });
  const int top_k_limit = refined.empty() ? 0 : spec_.top_k.value_or(default_refined_top_k);
  std::vector<Object> objects =
      merge_views(std::move(detections), results.frame, spec_.nms_threshold);
  if (top_k_limit > 0 && std::ssize(objects) > top_k_limit) {
    objects.resize(top_k_limit);
    stage.truncated = true;
  }
  for (Object& object : objects) {
    if (output_.open) learn_label(object.label);
    results.add(std::move(object));
  }
}

/// Decodes every view at a blur's threshold, and withholds the objects that are not reported.
void Postprocessor::add_withheld_objects(const Inferences& inferences, Results& results) {
  DecoderSpec low_threshold = spec_;
  low_threshold.threshold =
      std::min(*results.stages.back().blur_threshold, spec_.threshold.value_or(1));
  low_threshold.top_k = 0;
  std::vector<ViewDetection> detections;
  for (size_t view = 0; view < inferences.runs.size(); ++view) {
    const Inference& run = inferences.runs[view];
    const Box seen = run.placement.seen().intersection(Box::of(results.frame));
    for (Object& object : decode(run, low_threshold, results).objects) {
      ViewDetection detection{std::move(object), view, seen};
      if (move_to_frame(detection, run.placement, results))
        detections.push_back(std::move(detection));
    }
  }
  SpatialGrid reported(results.frame, results.objects.size());
  for (size_t i = 0; i < results.objects.size(); ++i) reported.add(results.objects[i].box, i);
  for (Object& object : merge_views(std::move(detections), results.frame, spec_.nms_threshold)) {
    const auto covers_it = [&](size_t index) {
      const Object& other = results.objects[index];
      return other.label == object.label && is_covered_by(object.box, other.box);
    };
    if (std::ranges::none_of(reported.of(object.box), covers_it))
      results.add_withheld(std::move(object));
  }
}

void Postprocessor::apply(const Inferences& inferences, Results& results) {
  if (inferences.model != model_ || !decoder_) prepare_for(inferences.model);
  // The record is missing if an element dropped the results and kept the tensors.
  if (results.stages.empty() || results.stages.back().model != model_)
    results.stages.push_back({model_, Stage::State::failed});
  with_context(model_->card.origin, ErrorKind::format, [&] {
    add_runs(inferences, results);
    if (results.stages.back().blur_threshold) add_withheld_objects(inferences, results);
  });
  results.stages.back().decoded = true;
  results.stages.back().output = output_;
  memory_.update(results, spec_.nms_threshold);
}

}  // namespace npu
