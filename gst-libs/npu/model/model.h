// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "npu/image/descriptors.h"
#include "npu/ipu/placement.h"
#include "npu/model/card.h"

namespace npu {

/// What is known of a loaded model. It does not keep the model loaded, so it can ride on frames.
struct Model {
  Card card;  ///< With the back end, input size and layout settled.
  /// The sha256 of the weights. Embeddings compare only if theirs agree.
  std::string fingerprint;
  MemoryNeeds needs;
};

/// One run of a model on one region of a frame.
struct Inference {
  Region region;
  Placement placement;
  std::vector<Tensor> outputs;
  std::vector<Tensor> inputs;  ///< Copies, kept only on request.
};

/// What a model made of one frame.
struct Inferences {
  std::shared_ptr<const Model> model;
  std::vector<Inference> runs;
};

}  // namespace npu
