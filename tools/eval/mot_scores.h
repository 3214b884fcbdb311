// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <vector>

#include "npu/image/geometry.h"

// The MOTChallenge's measures of a tracker, as TrackEval computes them.
namespace npu {

struct MotBox {
  int64_t id = 0;
  Box box;
  float score = 1;  ///< For a label, 0 means that it is to be ignored.
  int kind = 1;     ///< A label's class. 1 is a pedestrian.
};

/// The boxes of each frame.
using MotFrames = std::vector<std::vector<MotBox>>;

/// Sums that can be added over sequences.
struct MotCounts {
  static constexpr size_t overlap_levels = 19;

  double labels = 0, boxes = 0;
  double found = 0, switches = 0;  ///< For MOTA.
  double found_with_identity = 0;  ///< For IDF1.
  std::array<double, overlap_levels> hota_found{}, hota_association{};

  MotCounts& operator+=(const MotCounts& other);
  double hota() const;
  double idf1() const;
  double mota() const;
};

/// Both lists must have the same length. Boxes on distractors, such as reflections, are left out.
MotCounts score_tracks(MotFrames labels, MotFrames tracks);

}  // namespace npu
