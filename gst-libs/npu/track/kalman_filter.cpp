// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/kalman_filter.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

// Standard deviations of a detection's error, as fractions of its width or height.
constexpr float noise_x = 0.053F;
constexpr float noise_y = 0.038F;
constexpr float noise_width = 0.14F;
constexpr float noise_height = 0.045F;
/// How much greater that error is at a score of 0 than at 1.
constexpr float low_score_noise = 3.4F;

// Standard deviations after one second, in sides of a square with the box's area. Objects mostly
// move sideways.
constexpr float position_noise = 0.096F;
constexpr float acceleration = 0.26F;
constexpr float initial_speed = 0.92F;
constexpr float vertical_share = 0.6F;
constexpr float size_noise = 0.044F;
constexpr float size_acceleration = 0.1F;
constexpr float initial_growth = 0.1F;

/// The rates at which the velocities decay, for each second.
constexpr float speed_decay = 0.075F;
constexpr float growth_decay = 0.77F;

/// The process noise adapts until the squared, normalised innovation has its typical value.
constexpr float adaptation_gain = 0.13F;
constexpr float typical_innovation = 0.47F;
/// The share of a sudden camera movement that goes on.
constexpr float camera_inertia = 0.025F;

float squared(float value) { return value * value; }

}  // namespace

KalmanFilter::KalmanFilter(const Box& first) {
  for (size_t i = 0; i < axes_.size(); ++i) axes_[i].position = coordinates_of(first)[i];
  const Coordinates speeds{initial_speed, initial_speed, initial_growth, initial_growth};
  const Coordinates noise = detection_noise();
  for (size_t i = 0; i < axes_.size(); ++i) {
    axes_[i].position_variance = noise[i];
    axes_[i].velocity_variance = squared(speeds[i] * std::sqrt(box().area()));
  }
}

Box KalmanFilter::box() const {
  return Box::around({axes_[0].position, axes_[1].position}, std::max(axes_[2].position, 1.F),
                     std::max(axes_[3].position, 1.F));
}

KalmanFilter::Coordinates KalmanFilter::detection_noise() const {
  const Box now = box();
  return {squared(noise_x * now.width), squared(noise_y * now.height),
          squared(noise_width * now.width), squared(noise_height * now.height)};
}

KalmanFilter::Coordinates KalmanFilter::variances() const {
  Coordinates sums = detection_noise();
  for (size_t i = 0; i < axes_.size(); ++i) sums[i] += axes_[i].position_variance;
  return sums;
}

void KalmanFilter::predict(float seconds) {
  const float scale = box().area() * process_noise_scale_ * seconds;
  const Coordinates position_noises{position_noise, position_noise * vertical_share, size_noise,
                                    size_noise};
  const Coordinates accelerations{acceleration, acceleration * vertical_share, size_acceleration,
                                  size_acceleration};
  for (size_t i = 0; i < axes_.size(); ++i) {
    Axis& axis = axes_[i];
    const float retention = 1 / (1 + seconds * (i < 2 ? speed_decay : growth_decay));
    const float travel = seconds * retention, velocity_noise = squared(accelerations[i]) * scale;
    axis.position += travel * axis.velocity;
    axis.position_variance += travel * (2 * axis.covariance + travel * axis.velocity_variance) +
                              squared(position_noises[i]) * scale +
                              velocity_noise * squared(travel) / 3;
    axis.covariance = retention * (axis.covariance + travel * axis.velocity_variance) +
                      velocity_noise * travel / 2;
    axis.velocity *= retention;
    axis.velocity_variance = squared(retention) * axis.velocity_variance + velocity_noise;
  }
}

void KalmanFilter::stop() {
  for (Axis& axis : axes_) axis.velocity = 0;
}

void KalmanFilter::follow_camera(Point shift, float seconds) {
  const float per_second = camera_inertia / std::max(seconds, 1.F / 30);
  axes_[0].position += shift.x;
  axes_[1].position += shift.y;
  axes_[0].velocity += shift.x * per_second;
  axes_[1].velocity += shift.y * per_second;
}

void KalmanFilter::correct(const Box& seen, float score) {
  const Coordinates noise = detection_noise(), measured = coordinates_of(seen);
  const float noise_scale = squared(1 + low_score_noise * (1 - std::clamp(score, 0.F, 1.F)));
  float normalised_innovation = 0;
  for (size_t i = 0; i < axes_.size(); ++i) {
    Axis& axis = axes_[i];
    const float variance = axis.position_variance + noise[i] * noise_scale;
    const float position_gain = axis.position_variance / variance;
    const float velocity_gain = axis.covariance / variance;
    const float innovation = measured[i] - axis.position;
    if (i < 2) normalised_innovation += squared(innovation) / variance / 2;
    axis.position += position_gain * innovation;
    axis.velocity += velocity_gain * innovation;
    axis.velocity_variance -= velocity_gain * axis.covariance;
    axis.covariance *= 1 - position_gain;
    axis.position_variance *= 1 - position_gain;
  }
  const float excess = std::min(normalised_innovation / typical_innovation, 20.F) - 1;
  process_noise_scale_ =
      std::clamp(process_noise_scale_ * std::exp(adaptation_gain * excess), 0.2F, 100.F);
}

}  // namespace npu
