// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>

#include "npu/results/results.h"

namespace npu {

/// Where a track is. A box may jump when its object is partly hidden, and a filter may overshoot,
/// so a track has passed an edge only once both points have.
struct TrackPosition {
  Point detected, smoothed;
  float margin = 0;  ///< In pixels.
};

/// The side of a line that one track is on. A crossing is true if it is forward.
class LineSide {
 public:
  LineSide() = default;
  LineSide(const Zone& line, const TrackPosition& first);

  /// Goes on from the side of a lost track, which was last at `before`, if it had one.
  void take_over(LineSide& lost, const Zone& line, Point before, Point now);
  /// Returns the crossing, once the track is past the line by its margin.
  std::optional<bool> move(const Zone& line, Point before, const TrackPosition& now);
  /// Returns the crossing of a track that ends here, past the line but within the margin.
  std::optional<bool> end(const Zone& line, const TrackPosition& last);

 private:
  void step(const Zone& line, Point before, Point now);

  /// The distance from the line at which the side was last certain. It is positive on the forward
  /// side, and 0 if there has been no such place.
  float distance_ = 0;
  bool passed_between_ends_ = false;  ///< When the track last changed sides.
  /// It was counted within the margin, so it must clear the margin before it can be again.
  bool has_crossed_narrowly_ = false;
};

}  // namespace npu
