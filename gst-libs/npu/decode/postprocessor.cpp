// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/postprocessor.h"

#include <algorithm>

#include "npu/decode/merge.h"

namespace npu {
namespace {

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
  spec_.top_k = overrides_.top_k.value_or(spec_.top_k);
  if (!overrides_.labels.empty()) spec_.labels = overrides_.labels;
  decoder_ = naming(model->card.origin, [&] { return find_decoder(spec_.type); });
  model_ = model;
  forget_tracks();
}

/// Gives tracks that were not cropped on this frame what the model last said of them.
void Postprocessor::repeat_for_tracks(Results& results) {
  last_embeddings_.begin_frame(results);
  for (Object& object : results.objects) {
    if (!object.track) continue;
    std::vector<float>& last = last_embeddings_[object];
    const auto own = std::ranges::find(object.embeddings, model_, &Embedding::model);
    if (own != object.embeddings.end()) {
      last = own->values;
    } else if (!last.empty()) {
      object.embeddings.push_back({model_, last, true});
    }
  }
}

Decoded Postprocessor::decode(const Inference& inference) const {
  return naming(model_->card.origin, [&] {
    const std::vector<Tensor> chosen = named_outputs(inference.outputs, spec_.outputs);
    return decoder_({spec_, model_->card.input.size, chosen.empty() ? inference.outputs : chosen});
  });
}

bool Postprocessor::apply(const Inferences& inferences, Results& results) {
  if (inferences.model != model_) adopt(inferences.model);
  bool sound = true;
  std::vector<Sighting> sightings;
  for (size_t view = 0; view < inferences.runs.size(); ++view) {
    const Inference& run = inferences.runs[view];
    Decoded decoded = decode(run);
    sound = sound && !decoded.garbage;

    if (!decoded.embedding.empty()) {
      Object* subject = run.region.object ? results.find(*run.region.object) : nullptr;
      if (!run.region.object && run.region.box.pixels_in(results.frame).size() != results.frame) {
        subject = &results.add({.label = "region", .box = run.region.box});
      }
      Embedding embedding{model_, std::move(decoded.embedding)};
      (subject ? subject->embeddings : results.embeddings).push_back(std::move(embedding));
    }
    const Affine& to_frame = run.placement.to_frame;
    const Box seen = to_frame(Box::of(run.placement.content)).intersection(Box::of(results.frame));
    for (Object& object : decoded.objects) {
      object.parent = run.region.object;
      object.box = to_frame(object.box).intersection(Box::of(results.frame));
      for (Point& landmark : object.landmarks) landmark = to_frame(landmark);
      // What lies wholly in the padding was not in the picture.
      if (selection_.has(object) && object.box.intersection(seen).area() > 0) {
        sightings.push_back({std::move(object), view, seen});
      }
    }
  }
  for (Object& object : merge_views(std::move(sightings), results.frame, spec_.nms_threshold)) {
    results.add(std::move(object));
  }
  if (decoder_ == decode_embedding) repeat_for_tracks(results);
  return sound;
}

}  // namespace npu
