// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/worker.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// The frame or layer that already is the input, if there is one.
std::optional<Image> ready_made(const Scene& scene, const Placement& placement,
                                const InputSpec& input) {
  if (input.format != PixelFormat::nv12 || input.colorimetry != scene.frame.colorimetry ||
      placement.content != Rect::of(input.size)) {
    return std::nullopt;
  }
  const auto is_input = [&](const Layer& layer) {
    const Affine map = placement.to_frame.then(layer.from_frame);
    const double error = std::abs(map.x0) + std::abs(map.y0) +
                         max_side * (std::abs(map.xx - 1) + std::abs(map.yy - 1));
    return layer.image.size() == input.size && map.upright() && error < 0.01;
  };
  if (is_input({0, scene.frame, {}, nullptr})) return scene.frame;
  const auto found = std::ranges::find_if(scene.layers, is_input);
  return found == scene.layers.end() ? std::nullopt : std::optional(found->image);
}

}  // namespace

Worker::Worker(std::unique_ptr<Request> request, const InputSpec& input, bool fixed_batch)
    : request_(std::move(request)),
      input_(input),
      capacity_(static_cast<int>(request_->inputs()[0].info.shape[0])),
      fixed_batch_(fixed_batch),
      resizer_(input, request_->inputs()) {}

Clock::duration Worker::warm_up() {
  const Clock::time_point start = Clock::now();
  request_->start(capacity_);
  request_->finish();
  return Clock::now() - start;
}

void Worker::prepare(Job& job, int item, Effort& effort) {
  Inference& inference = job.inference();
  const std::optional<Image> picture = ready_made(*job.scene, inference.placement, input_);
  if (picture && !job.ticket->keeps_inputs() && request_->bind(item, *picture)) {
    ++effort.zero_copy;
    return;
  }
  if (picture) ++effort.copies;
  resizer_.cut(*job.scene, inference.placement, item);
  job.scene.reset();
  if (!job.ticket->keeps_inputs()) return;
  for (const Tensor& tensor : request_->inputs()) {
    inference.inputs.push_back(tensor.item(item, capacity_).dense_copy());
  }
}

void Worker::infer(std::vector<Job>& jobs, std::vector<Effort>& efforts) {
  const int count = static_cast<int>(jobs.size());
  const Clock::time_point begun = Clock::now();
  for (int item = 0; item < count; ++item) prepare(jobs[item], item, efforts[item]);
  const Clock::time_point prepared = Clock::now();
  const int batch = fixed_batch_ ? capacity_ : count;
  request_->start(batch);
  const std::vector<Tensor> outputs = request_->finish();
  const Clock::time_point ended = Clock::now();

  efforts[0].batches = 1;
  for (int item = 0; item < count; ++item) {
    for (const Tensor& output : outputs) {
      jobs[item].inference().outputs.push_back(output.item(item, batch));
    }
    efforts[item].inferences = 1;
    efforts[item].waiting = begun - jobs[item].submitted;
    efforts[item].preparing = (prepared - begun) / count;
    efforts[item].running = (ended - prepared) / count;
  }
}

std::string Worker::run(std::vector<Job>& jobs, std::vector<Effort>& efforts) {
  efforts.assign(jobs.size(), {});
  std::string failure;
  try {
    infer(jobs, efforts);
  } catch (const std::exception& error) {
    failure = fmt::format("inference failed: {}", trim(error.what()));
  }
  for (Job& job : jobs) job.scene.reset();
  return failure;
}

}  // namespace npu
