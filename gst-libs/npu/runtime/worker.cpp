// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/worker.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "npu/preprocess/roi_pooler.h"

namespace npu {
namespace {

/// Whether scaling is the only step needed to turn the frame into the input.
bool needs_only_scaling(const LayeredFrame& layered, const Placement& placement,
                        const InputSpec& input) {
  return input.format == PixelFormat::nv12 && !input.v_before_u &&
         input.colorimetry == layered.frame.colorimetry && placement.to_frame.upright() &&
         placement.content == Rect::of(input.size);
}

/// Returns the frame or layer that can be used as the input unchanged, if there is one.
std::optional<Image> image_matching_input(const LayeredFrame& layered, const Placement& placement,
                                          const InputSpec& input) {
  if (!needs_only_scaling(layered, placement, input)) return std::nullopt;
  const auto is_input = [&](const Layer& layer) {
    const Affine map = placement.to_frame.then(layer.from_frame);
    const double error = std::abs(map.x0) + std::abs(map.y0) +
                         max_side * (std::abs(map.xx - 1) + std::abs(map.yy - 1));
    return layer.image.size() == input.size && map.upright() && error < 0.01;
  };
  if (is_input({0, layered.frame, {}, nullptr})) return layered.frame;
  const auto found = std::ranges::find_if(layered.layers, is_input);
  return found == layered.layers.end() ? std::nullopt : std::optional(found->image);
}

}  // namespace

Worker::Worker(std::unique_ptr<Request> request, const InputSpec& input, bool fixed_batch)
    : request_(std::move(request)),
      input_(input),
      capacity_(static_cast<int>(request_->inputs()[0].info.shape[0])),
      fixed_batch_(fixed_batch),
      resizers_(frame_resizers(input, request_->inputs())) {}

Clock::duration Worker::warm_up() {
  const Clock::time_point start = Clock::now();
  request_->start(capacity_);
  request_->finish();
  return Clock::now() - start;
}

/// A device's resizer cannot rotate or pad. It also rounds the region, so `placement` is updated.
bool Worker::bind_part(const LayeredFrame& layered, Placement& placement, int item) {
  if (!needs_only_scaling(layered, placement, input_)) return false;
  const Layer layer = layered.source_for(placement.to_frame, placement.content);
  const Box whole = Box::of(placement.content);
  const auto part =
      request_->bind_part(item, layer.image, placement.to_frame.then(layer.from_frame)(whole));
  if (part)
    placement.to_frame = Affine::between(whole, Box::of(*part)).then(layer.from_frame.inverse());
  return part.has_value();
}

InputPath Worker::prepare(Job& job, int item) {
  Inference& inference = job.inference;
  const std::optional<Image> picture =
      image_matching_input(*job.layered, inference.placement, input_);
  if (!job.options.keep_inputs && ((picture && request_->bind(item, *picture)) ||
                                   bind_part(*job.layered, inference.placement, item))) {
    return InputPath::zero_copy;
  }
  if (resizers_.empty()) {
    pool_region(inference.region, input_, request_->inputs()[0], item);
  } else if (inference.region.features) {
    throw Error(
        ErrorKind::settings,
        "npuresizer pools feature maps for it, so its card must say input.format: featuremap");
  } else {
    const LayeredFrame& layered = *job.layered;
    if (resizers_.size() == 2)
      resizers_[0].cut(layered.previous ? *layered.previous : layered, inference.placement, item);
    resizers_.back().cut(layered, inference.placement, item);
  }
  job.layered.reset();
  if (job.options.keep_inputs) {
    for (const Tensor& tensor : request_->inputs()) {
      inference.inputs.push_back(tensor.item(item, capacity_).dense_copy());
    }
  }
  return picture ? InputPath::copied : InputPath::cut;
}

void Worker::run(std::vector<Job>& jobs) {
  thread_local const int thread = gettid();
  const int count = static_cast<int>(jobs.size());
  Timing timing{.begun = Clock::now(), .cpu = -cpu_time(), .batch = count, .thread = thread};
  std::vector<InputPath> paths(count);
  for (int item = 0; item < count; ++item) paths[item] = prepare(jobs[item], item);
  timing.prepared = Clock::now();
  const int batch = fixed_batch_ ? capacity_ : count;
  request_->set_priority(std::ranges::max_element(jobs, {}, [](const Job& job) {
                           return job.options.priority;
                         })->options.priority);
  request_->start(batch);
  const std::vector<Tensor> outputs = request_->finish();
  timing.ended = Clock::now();
  timing.cpu += cpu_time();

  for (int item = 0; item < count; ++item) {
    Inference& inference = jobs[item].inference;
    for (const Tensor& output : outputs) inference.outputs.push_back(output.item(item, batch));
    timing.submitted = jobs[item].submitted;
    timing.leads_batch = item == 0;
    timing.input = paths[item];
    inference.timing = timing;
  }
}

}  // namespace npu
