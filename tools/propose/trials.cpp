// SPDX-License-Identifier: LGPL-2.1-or-later
#include "propose/trials.h"

#include <numeric>

#include "npu/model/model.h"
#include "npu/postprocess/postprocessor.h"
#include "npu/preprocess/resizer.h"

namespace npu {
namespace {

/// The other views show the whole of the original one, with a margin on two sides. Text is not
/// mirrored, and a reader needs it at nearly its full height.
Placement view_of(const Placement& original, int view, bool shows_text) {
  if (view == 0) return original;
  const Box content = Box::of(original.content);
  const float margin = (view == 1 ? 0.16F : 0.1F) / (shows_text ? 3 : 1);
  Box visible{content.x, content.y, content.width * (1 + margin), content.height * (1 + margin)};
  if (view == 2) {
    visible.x -= content.width * margin;
    visible.y -= content.height * margin;
  } else if (!shows_text) {
    visible = {content.right(), visible.y, -visible.width, visible.height};
  }
  return original.after(Affine::between(content, visible));
}

/// The pipeline's own post-processing. Outputs that it refuses give no results.
Results postprocessed(const Inference& run, const DecoderSpec& spec, Size frame) {
  const auto model = std::make_shared<Model>(Model{{.decoder = spec}});
  Results results{.frame = frame, .stages = {{model}}};
  try {
    Postprocessor().apply({model, {run}}, results);
  } catch (const Error&) {
    return {.frame = frame};
  }
  return results;
}

/// A low threshold keeps an object whose score drops in another view.
DecoderSpec with_low_threshold(const Candidate& candidate) {
  DecoderSpec spec = candidate.spec;
  const bool finds_objects = candidate.decoder->output_kind == Decoder::OutputKind::objects;
  if (finds_objects) spec.threshold = 0.2F;
  spec.top_k = finds_objects ? 300 : 5;
  return spec;
}

}  // namespace

std::vector<size_t> TriedCard::best_images() const {
  std::vector<size_t> order(by_image.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return by_image[i].strength; });
  return order;
}

Inference Trials::infer(const InputSpec& input, const SampleImage& image,
                        const Placement& placement) {
  // With the whole picture as its region, a crop's results describe the frame.
  Inference run{{Box::of(image.picture->frame.size())}, placement};
  TensorResizer(input, request.inputs()).cut(*image.picture, run.placement, 0);
  const auto batch = static_cast<int>(request.inputs()[0].info.shape[0]);
  request.start(batch);
  for (const Tensor& output : request.finish()) run.outputs.push_back(output.item(0, batch));
  ++runs_;
  return run;
}

void Trials::record(const InputSpec& input, size_t image, int view,
                    std::vector<Recorded>& recorded) {
  const SampleImage& sample = images[image];
  Placement original = place(input, sample.region);
  if (describe(input) == limited_input_) {
    const double distortion = original.to_frame.step_x() / original.to_frame.step_y();
    const double step = std::sqrt(std::max(distortion, 1 / distortion));
    original = original.after(Affine::scaling(step, step));
  }
  const bool shows_text = candidates.front().decoder->name == "ctc";
  const Inference run = infer(input, sample, view_of(original, view, shows_text));
  const Size frame = sample.picture->frame.size();
  const Affine unmoved = run.placement.to_frame.inverse().then(original.to_frame);
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Candidate& candidate = candidates[i];
    DecoderSpec spec = with_low_threshold(candidate);
    Results results = postprocessed(run, spec, frame);
    const bool was_read = !results.stages.empty();
    recorded[i].images[image].push_back({std::move(results), sample.region.box, unmoved});
    if (!was_read) continue;
    if (view == 0)
      recorded[i].fit_sum +=
          candidate.decoder->fit({candidate.spec, run.placement.input, run.outputs});
    if (std::ranges::count(candidate.decoder->keys, "anchors") == 0) continue;
    spec.nms_threshold = 1;
    recorded[i].centre_spread.add(
        candidate.decoder->decode({spec, run.placement.input, run.outputs}).objects);
  }
}

std::vector<TriedCard> Trials::run(const InputSpec& input, std::span<const size_t> chosen,
                                   int views) {
  const std::string name = describe(input);
  std::vector<Recorded>& recorded = recorded_[name];
  recorded.resize(candidates.size());
  for (const size_t image : chosen) {
    for (auto view = std::ssize(recorded[0].images[image]); view < views; ++view)
      record(input, image, static_cast<int>(view), recorded);
  }
  std::vector<TriedCard> cards;
  for (size_t i = 0; i < candidates.size(); ++i) {
    Recorded& own = recorded[i];
    std::vector<ImageViews> first_views;
    for (const size_t image : chosen)
      first_views.emplace_back(own.images[image].begin(), own.images[image].begin() + views);
    TriedCard card{input,
                   name,
                   &candidates[i],
                   own.fit_sum / static_cast<double>(own.images.size()),
                   own.centre_spread.mean(),
                   consistency_by_image(first_views)};
    for (const Consistency& part : card.by_image) card.total += part;
    cards.push_back(std::move(card));
  }
  return cards;
}

Results Trials::results_of(const InputSpec& input, const Candidate& candidate, size_t image) {
  const SampleImage& sample = images[image];
  return postprocessed(infer(input, sample, place(input, sample.region)), candidate.spec,
                       sample.picture->frame.size());
}

}  // namespace npu
