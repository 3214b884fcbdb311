// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <memory>
#include <vector>

#include "npu/preprocess/layered_frame.h"
#include "npu/results/results.h"
#include "npu/runtime/inference.h"

namespace npu {

/// What npupyramid made. Layer 0 is the buffer itself; storing it would be a cycle.
struct Layers {
  Size frame;
  std::vector<Layer> layers;
};

/// What npuresizer wants the next npuinfer to look at.
struct Regions {
  std::vector<Region> regions;
  /// The objects that they are crops of. Unset for tiles and set regions, which stand in for the
  /// frame.
  std::optional<Selection> parents;
  std::vector<int> withheld;  ///< The ids of those objects that get no crop on this frame.
};

/// A value that rides on a buffer. Values never change, so copies of a buffer share them.
///
/// Results follow the frame through conversion and scaling. Layers, Regions and Inferences belong
/// to its memory, and converters drop them.
template <class Value>
struct Meta {
  static std::shared_ptr<const Value> find(GstBuffer* buffer);
  /// Replaces any that is there. The buffer must be writable, as it must for take().
  static void set(GstBuffer* buffer, std::shared_ptr<const Value> value);
  /// Removes it, and returns it if there was one.
  static std::shared_ptr<const Value> take(GstBuffer* buffer);
};

/// The buffer's results, with the boxes that other plugins have attached since.
Results read_results(GstBuffer* buffer, Size frame);

/// Also mirrors the boxes as GstVideoRegionOfInterestMeta, for other plugins.
void write_results(GstBuffer* buffer, Results results);

/// Adds one object to the buffer's results, and returns its id. A series of calls takes linear
/// time.
int add_object(GstBuffer* buffer, Size frame, Object object);

}  // namespace npu
