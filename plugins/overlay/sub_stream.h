// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>

#include "gst/npu/frame.h"
#include "gst/npu/frame_pool.h"
#include "npu/results/results.h"

namespace npu {

/// Makes output frames from one layer of the pyramid.
class SubStream {
 public:
  /// Replaces the frame with its layer, and maps the results to the layer's pixels. After a change,
  /// frames that had already passed the pyramid lack the layer. Such a frame is scaled to the last
  /// size instead of being dropped, and this returns false. Throws if there is no last size.
  bool replace(Buffer& frame, GstVideoInfo& info, Results& results, int layer);
  void set_last_size(Size size) { last_size_ = size; }
  Size last_size() const { return last_size_; }
  void clear();

  static std::string missing(int layer);
  /// Answers a caps or accept-caps query with NV12 of any size, because the input and output sizes
  /// are independent. Returns false for any other query.
  static bool answer_with_any_size(GstQuery* query);

 private:
  FramePool pool_;
  Size last_size_;
};

}  // namespace npu
