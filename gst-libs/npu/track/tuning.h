// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

namespace npu {

/// The tracker's fitted constants. tests/benchmarks/fit_tracking.py reads and rewrites the values.
/// A box's size is the side of a square with its area.
struct TrackTuning {
  // The Kalman filter.

  // Standard deviations of a detection's error, as fractions of its width or height.
  float noise_x = 0.053F;
  float noise_y = 0.038F;
  float noise_width = 0.14F;
  float noise_height = 0.045F;
  /// How much greater that error is at a score of 0 than at 1.
  float low_score_noise = 3.4F;
  // Standard deviations after one second, in sizes.
  float position_noise = 0.096F;
  float acceleration = 0.26F;
  float initial_speed = 0.92F;
  float size_noise = 0.044F;
  float size_acceleration = 0.05F;
  float initial_growth = 0.1F;
  /// Objects mostly move sideways. Their vertical noise is this share of the horizontal.
  float vertical_share = 0.6F;
  // The rates at which the velocities decay, for each second.
  float speed_decay = 0.075F;
  float growth_decay = 0.77F;
  // The process noise adapts until the squared, normalised innovation has its typical value.
  float adaptation_gain = 0.13F;
  float typical_innovation = 0.47F;

  // The camera's movement.

  /// The share of a sudden movement that goes on.
  float camera_inertia = 0.025F;
  /// With this many tracks, half of their common error is attributed to the camera.
  float tracks_for_half_weight = 3.2F;

  // The affinity of a detection to a track is a sum of terms with these weights. A match needs an
  // affinity above 0.

  float base_affinity = 7.5F;
  float overlap_weight = 2.6F;
  float score_weight = 4.0F;
  float distance_penalty = 1.5F;
  float size_change_penalty = 1.6F;
  float uncertainty_penalty = 0.73F;
  float score_change_penalty = 1.4F;
  float low_score_penalty = 2.9F;
  float lost_penalty = 0.12F;
  float lost_low_score_penalty = 1.9F;
  float new_track_penalty = 1.5F;
  float edge_penalty = 3.0F;
  /// The squared distance, in standard deviations, up to which an error counts as normal.
  float distance_scale = 5.9F;

  // The life of a track.

  /// The weight of the newest detection in a track's mean score.
  float score_gain = 0.55F;
  /// A detection with this intersection over union with a tracked one begins no track.
  float duplicate_overlap = 0.58F;
  /// A track with few detections may be a false one, so it is kept this long for each detection.
  float seconds_for_each_detection = 0.3F;
};

inline constexpr TrackTuning fitted_track_tuning;

}  // namespace npu
