// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>

#include "gst/npu/frame.h"
#include "gst/npu/frame_pool.h"
#include "npu/results/results.h"

namespace npu {

/// Makes frames of one layer of the pyramid.
class SubStream {
 public:
  /// Replaces the frame with its layer, and moves the results there. After a change, frames that
  /// were already past the pyramid lack the layer. So that none is lost they are scaled to the last
  /// size, and this returns false. Throws if there was no last size.
  bool replace(Buffer& frame, GstVideoInfo& info, Results& results, int layer);
  void set_last_size(Size size) { last_size_ = size; }
  Size last_size() const { return last_size_; }
  void clear();

  static std::string missing(int layer);
  /// Answers a caps query: the two sides' sizes are not tied. Returns false for any other.
  static bool answer_with_any_size(GstQuery* query);

 private:
  FramePool pool_;
  Size last_size_;
};

}  // namespace npu
