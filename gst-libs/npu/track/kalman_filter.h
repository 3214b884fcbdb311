// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>

#include "npu/image/geometry.h"

namespace npu {

/// A Kalman filter for a box that moves and grows at a steady rate per frame. Its centre and sides
/// are independent, so it is four filters of a position and a velocity each.
class KalmanFilter {
 public:
  explicit KalmanFilter(const Box& first);

  Box box() const;
  /// Advances the state by one frame.
  void predict();
  /// Sets the velocities to zero.
  void stop();
  void correct(const Box& seen);

 private:
  struct Axis {
    float position, velocity;
    float position_variance, covariance, velocity_variance;
  };

  /// The longer side of the box. The noise is proportional to it.
  float size() const;

  std::array<Axis, 4> axes_{};
};

}  // namespace npu
