// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/kalman_filter.h"

#include <algorithm>

namespace npu {
namespace {

// Standard deviations, as fractions of the box's size. The first is ByteTrack's.
constexpr float position_noise = 1.F / 20;
constexpr float velocity_noise = 1.F / 80;

float squared(float value) { return value * value; }

std::array<float, 4> coordinates(const Box& box) {
  return {box.centre().x, box.centre().y, box.width, box.height};
}

}  // namespace

KalmanFilter::KalmanFilter(const Box& first) {
  for (size_t i = 0; i < axes_.size(); ++i) axes_[i].position = coordinates(first)[i];
  for (Axis& axis : axes_) {
    axis.position_variance = squared(2 * position_noise * size());
    axis.velocity_variance = squared(10 * velocity_noise * size());
  }
}

float KalmanFilter::size() const { return std::max({axes_[2].position, axes_[3].position, 1.F}); }

Box KalmanFilter::box() const {
  return Box::around({axes_[0].position, axes_[1].position}, std::max(axes_[2].position, 1.F),
                     std::max(axes_[3].position, 1.F));
}

void KalmanFilter::predict() {
  const float scale = size();
  for (Axis& axis : axes_) {
    axis.position += axis.velocity;
    axis.position_variance +=
        2 * axis.covariance + axis.velocity_variance + squared(position_noise * scale);
    axis.covariance += axis.velocity_variance;
    axis.velocity_variance += squared(velocity_noise * scale);
  }
}

void KalmanFilter::stop() {
  for (Axis& axis : axes_) axis.velocity = 0;
}

void KalmanFilter::correct(const Box& seen) {
  const float noise = squared(position_noise * size());
  for (size_t i = 0; i < axes_.size(); ++i) {
    Axis& axis = axes_[i];
    const float position_gain = axis.position_variance / (axis.position_variance + noise);
    const float velocity_gain = axis.covariance / (axis.position_variance + noise);
    const float innovation = coordinates(seen)[i] - axis.position;
    axis.position += position_gain * innovation;
    axis.velocity += velocity_gain * innovation;
    axis.velocity_variance -= velocity_gain * axis.covariance;
    axis.covariance *= 1 - position_gain;
    axis.position_variance *= 1 - position_gain;
  }
}

}  // namespace npu
