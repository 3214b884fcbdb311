// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <vector>

#include "npu/base/clock.h"
#include "npu/model/model.h"
#include "npu/preprocess/placement.h"

namespace npu {

/// How an input reached the runtime.
enum class InputPath {
  cut,        ///< The resizer wrote it.
  zero_copy,  ///< The runtime read the frame or a layer as it was.
  copied,     ///< The input needed no conversion, but the runtime could not read it in place.
};

/// When an inference's batch went through each stage.
struct Timing {
  Clock::time_point submitted, begun, prepared, ended;
  Clock::duration cpu{};  ///< CPU time of the request's thread, for the whole batch.
  int batch = 1;
  bool leads_batch = false;
  int thread = 0;
  InputPath input = InputPath::cut;

  Clock::duration waiting() const { return begun - submitted; }
  /// This inference's share of its batch's time.
  Clock::duration preparing() const { return (prepared - begun) / batch; }
  Clock::duration running() const { return (ended - prepared) / batch; }
};

/// One run of a model on one region of a frame.
struct Inference {
  Region region;
  Placement placement;
  std::vector<Tensor> outputs;
  std::vector<Tensor> inputs;  ///< Copies, kept only on request.
  Timing timing;
};

/// All runs of one model on one frame.
struct Inferences {
  std::shared_ptr<const Model> model;
  std::vector<Inference> runs;
};

/// What npudetect ran on one frame, for the profiler. The runs have no tensors.
struct DetectorRuns {
  Inferences scans, windows;
};

}  // namespace npu
