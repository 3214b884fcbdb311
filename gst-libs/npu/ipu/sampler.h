// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/ipu/kernels.h"

namespace npu {

/// The columns [begin, end) of a row.
struct Span {
  int begin = 0;
  int end = 0;

  int count() const { return end - begin; }
};

/// The columns of row `y`, within `content`, whose centres `to_source` puts inside a picture of
/// `size`.
Span span_inside(const Affine& to_source, Size size, const Rect& content, int y);

/// Samples one plane, bilinearly, a row at a time.
class PlaneSampler {
 public:
  explicit PlaneSampler(const Kernels& kernels) : kernels_(&kernels) {}

  /// `to_source` takes output pixels to the plane's samples.
  void aim(const Plane& source, const Affine& to_source);
  /// Writes the samples of `span`, the first of them at `out`.
  void row(int y, Span span, uint8_t* out);

 private:
  const Kernels* kernels_;
  Plane source_;
  Affine to_source_;
  Axis across_;  ///< What `taps_` was computed for; from frame to frame it seldom changes.
  Taps taps_;
};

}  // namespace npu
