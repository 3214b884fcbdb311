// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/image/descriptors.h"
#include "npu/model/card.h"
#include "npu/results/stage.h"

namespace npu {

/// What is known of a loaded model. It does not keep the model loaded, so it can ride on frames.
struct Model {
  Card card;  ///< With the back end, input size and layout settled.
  /// The sha256 of all its weights, those in external data files included.
  std::string weights_hash;
  /// The sha256 without the external data files. Galleries of release 0.1.0 hold this one.
  std::string file_hash;
  MemoryNeeds needs;
  std::string device;
  int requests = 1;
  StageOutput gives;  ///< As its card says. npupostproc may be told otherwise.

  /// Embeddings can be compared only if their models have the same space.
  const std::string& space() const { return card.space.empty() ? weights_hash : card.space; }
};

}  // namespace npu
