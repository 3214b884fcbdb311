// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <optional>

#include "gst/npu/frame.h"
#include "gst/npu/metas.h"
#include "model/latency.h"
#include "npu/runtime/stream.h"
#include "npu/select/search.h"

namespace npu {

/// One frame on its way through a ModelElement.
struct ModelFrame {
  /// The part of a frame's work that may wait for the model.
  using Finish = std::function<void(ModelFrame&)>;

  // The base sets these.
  Buffer buffer;
  GstVideoInfo info;
  std::shared_ptr<Stream> stream;  ///< The model that was current when the frame came.
  GstClockTime running_time = GST_CLOCK_TIME_NONE;
  uint64_t number = 0;
  float seconds = 0;                       ///< Since the frame before.
  std::shared_ptr<const Regions> regions;  ///< Those of an npuresizer just upstream, if any.
  std::optional<Search> search;            ///< Set if a blur downstream relies on this model.
  Results results;                         ///< The element adds its stage to these.
  Finish finish;

  // The element may set these.
  std::shared_ptr<const Inferences> tensors;
  std::shared_ptr<const DetectorRuns> detector_runs;
  std::optional<Clock::duration> delay;  ///< How long the model held the frame up.

  const std::shared_ptr<const Model>& model() const { return stream->engine().model(); }
  Clock::duration duration() const {
    return info.fps_n > 0 ? frame_duration_of(info) : default_frame_duration;
  }
  double pixel_aspect() const { return pixel_aspect_of(info); }
  /// Maps the frame. While the result is kept, a later element must copy the frame to draw on it.
  std::shared_ptr<const LayeredFrame> pixels() const {
    return map_layered_frame(buffer.get(), info);
  }
};

}  // namespace npu
