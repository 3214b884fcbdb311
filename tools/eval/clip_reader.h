// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "eval/degrader.h"

namespace npu {

/// The frames of a clip, in a condition.
class ClipReader {
 public:
  /// Reads the first `seconds` of the clip, or all of it if that is 0.
  ClipReader(const std::string& clip, const ConditionOptions& options, double seconds);

  /// Gives `count` frames, and fewer at the end. Their times count from the first frame.
  std::vector<Photograph> read(size_t count);

 private:
  Photograph in_condition(GstBuffer* decoded, const GstVideoInfo& info);

  std::string clip_;
  Condition condition_;
  Degrader degrader_;
  Pipeline decoder_;
  double seconds_;
  std::optional<GstClockTime> start_;
  size_t frames_ = 0;
};

}  // namespace npu
