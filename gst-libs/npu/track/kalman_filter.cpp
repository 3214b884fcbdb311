// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/kalman_filter.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

float squared(float value) { return value * value; }

}  // namespace

KalmanFilter::KalmanFilter(const Box& first, const TrackTuning& tuning) : tuning_(&tuning) {
  for (size_t i = 0; i < axes_.size(); ++i) axes_[i].position = coordinates_of(first)[i];
  const Coordinates speeds{tuning_->initial_speed, tuning_->initial_speed, tuning_->initial_growth,
                           tuning_->initial_growth};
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
  return {squared(tuning_->noise_x * now.width), squared(tuning_->noise_y * now.height),
          squared(tuning_->noise_width * now.width), squared(tuning_->noise_height * now.height)};
}

KalmanFilter::Coordinates KalmanFilter::variances() const {
  Coordinates sums = detection_noise();
  for (size_t i = 0; i < axes_.size(); ++i) sums[i] += axes_[i].position_variance;
  return sums;
}

void KalmanFilter::predict(float seconds) {
  const float scale = box().area() * process_noise_scale_ * seconds;
  const Coordinates position_noises{tuning_->position_noise,
                                    tuning_->position_noise * tuning_->vertical_share,
                                    tuning_->size_noise, tuning_->size_noise};
  const Coordinates accelerations{tuning_->acceleration,
                                  tuning_->acceleration * tuning_->vertical_share,
                                  tuning_->size_acceleration, tuning_->size_acceleration};
  for (size_t i = 0; i < axes_.size(); ++i) {
    Axis& axis = axes_[i];
    const float retention =
        1 / (1 + seconds * (i < 2 ? tuning_->speed_decay : tuning_->growth_decay));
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
  const float per_second = tuning_->camera_inertia / std::max(seconds, 1.F / 30);
  axes_[0].position += shift.x;
  axes_[1].position += shift.y;
  axes_[0].velocity += shift.x * per_second;
  axes_[1].velocity += shift.y * per_second;
}

void KalmanFilter::correct(const Box& seen, float score) {
  const Coordinates noise = detection_noise(), measured = coordinates_of(seen);
  const float noise_scale =
      squared(1 + tuning_->low_score_noise * (1 - std::clamp(score, 0.F, 1.F)));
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
  const float excess = std::min(normalised_innovation / tuning_->typical_innovation, 20.F) - 1;
  process_noise_scale_ =
      std::clamp(process_noise_scale_ * std::exp(tuning_->adaptation_gain * excess), 0.2F, 100.F);
}

}  // namespace npu
