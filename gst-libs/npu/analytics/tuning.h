// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

namespace npu {

/// The fitted constants of counting. tests/benchmarks/fit_tracking.py reads and rewrites the
/// values.
struct CountTuning {
  /// For how many seconds after a track was last seen a new one may be the same object.
  float handover_seconds = 1.0F;
  /// How far away that new track may begin, in heights of the box, and further for each second.
  float handover_distance = 0.5F;
  float handover_speed = 0.5F;
};

inline constexpr CountTuning fitted_count_tuning;

}  // namespace npu
