// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <vector>

#include "npu/image/descriptors.h"
#include "npu/tensor/input_spec.h"

namespace npu {

/// What a model downstream is fed.
struct InputRequirement {
  InputSpec input;
  bool crops = false;  ///< Parts of the frame, not all of it.
  MemoryNeeds needs;
  int frames_held = 0;  ///< The most that its element keeps at once.
  int layer = 0;        ///< If not 0, it is no model that asks, and it wants just this layer.
};

/// What the elements upstream put on each frame.
struct UpstreamMetas {
  bool results = false;
  bool regions = false;  ///< They come from an npuresizer with no npuinfer since.
};

/// A custom query that carries a C++ value, which each element on its way may fill in.
template <class Answer>
struct CustomQuery {
  /// Asks the pad's peer.
  static Answer ask(GstPad* pad);
  /// The answer so far, if `query` is this question.
  static Answer* in(GstQuery* query);
};

/// Goes downstream, nearest model first. Everyone returns FALSE, since a tee stops at the first
/// TRUE.
using RequirementsQuery = CustomQuery<std::vector<InputRequirement>>;
/// Goes upstream.
using UpstreamMetasQuery = CustomQuery<UpstreamMetas>;

}  // namespace npu
