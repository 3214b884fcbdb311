// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>

#include "npu/image/geometry.h"
#include "npu/track/tuning.h"

namespace npu {

/// A Kalman filter for a box that moves and grows at a nearly steady rate. Its centre and sides are
/// independent, so it is four filters of a position and a velocity each. Times are in seconds.
class KalmanFilter {
 public:
  /// The centre's x and y, the width and the height.
  using Coordinates = std::array<float, 4>;

  /// `tuning` must outlive the filter.
  KalmanFilter(const Box& first, const TrackTuning& tuning);

  static Coordinates coordinates_of(const Box& box) {
    return {box.centre().x, box.centre().y, box.width, box.height};
  }

  Box box() const;
  /// The expected square of each coordinate's difference between box() and a detection.
  Coordinates variances() const;

  void predict(float seconds);
  /// Sets the velocities to zero.
  void stop();
  /// Moves the box with the camera, which has turned by `shift` within the last `seconds`.
  void follow_camera(Point shift, float seconds);
  /// A detection with a lower `score` has less effect.
  void correct(const Box& seen, float score);

 private:
  struct Axis {
    float position, velocity;
    float position_variance, covariance, velocity_variance;
  };

  Coordinates detection_noise() const;

  const TrackTuning* tuning_;
  std::array<Axis, 4> axes_{};
  /// It rises while the detections lie further from the predictions than is typical.
  float process_noise_scale_ = 1;
};

}  // namespace npu
