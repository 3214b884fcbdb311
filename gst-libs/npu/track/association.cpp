// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/association.h"

#include <algorithm>
#include <cmath>

#include "npu/image/spatial_grid.h"
#include "npu/model/model.h"

namespace npu {
namespace {

// MOT17 has one label and no embeddings, so these three are not fitted.
constexpr int label_change_penalty = 3;
constexpr int appearance_weight = 20;  ///< For each unit of cosine above the card's threshold.
constexpr int max_appearance_term = 6;
/// A detection is considered within this many standard deviations of the predicted box.
constexpr int gate_deviations = 3;
/// A detection is compared with this many of the nearest tracks. That bounds the work of the
/// assignment when hundreds of boxes lie on top of each other.
constexpr size_t max_candidates = 8;

/// A car of 2 by 1.5 metres that passes at 40 km/h moves this many of its sizes in a second.
constexpr float max_speed = 6.5F;
/// At that speed, it grows by this factor in a second when it is 3 metres from the camera.
constexpr float max_growth = 40;
/// Its width over its height changes by no more than this factor, as when the frame's edge cuts it.
constexpr float max_aspect_change = 1.3F;
/// Such a leap is believed of a detection that scores this share of the threshold.
constexpr float min_leap_score = 0.8F;
/// A box is at a track's old place if their intersection over union is this much.
constexpr float same_place_overlap = 0.7F;

/// Where a track should be on this frame.
struct Prediction {
  Box box;
  Box gate;  ///< Only a detection that overlaps this is considered.
  KalmanFilter::Coordinates coordinates, inverse_variances;
  float affinity = 0;  ///< The part that does not depend on the detection.

  /// The squared distance along two axes, in standard deviations.
  float distance_to(const KalmanFilter::Coordinates& seen, size_t axis) const {
    const float first = seen[axis] - coordinates[axis];
    const float second = seen[axis + 1] - coordinates[axis + 1];
    return first * first * inverse_variances[axis] + second * second * inverse_variances[axis + 1];
  }
};

Prediction prediction_of(const Track& track, const TrackTuning& tuning, Size frame) {
  const Box box = track.motion.box();
  Prediction predicted{.box = box, .coordinates = KalmanFilter::coordinates_of(box)};
  const KalmanFilter::Coordinates variances = track.motion.variances();
  std::ranges::transform(variances, predicted.inverse_variances.begin(),
                         [](float v) { return 1 / v; });
  const float across = std::sqrt(variances[0]), down = std::sqrt(variances[1]);
  predicted.gate = Box::around(box.centre(), box.width + 2 * gate_deviations * across,
                               box.height + 2 * gate_deviations * down);
  constexpr float min_uncertainty = 0.001F;
  predicted.affinity = tuning.base_affinity;
  predicted.affinity -=
      tuning.uncertainty_penalty * std::log(across * down / box.area() / min_uncertainty);
  predicted.affinity -= tuning.new_track_penalty / static_cast<float>(track.detections);
  if (track.misses == 0) {
    // The filter overshoots an object that recedes quickly.
    predicted.gate = predicted.gate.bounds_with(track.last.object.box);
    return predicted;
  }
  predicted.affinity -= tuning.lost_penalty;
  // Objects mostly move sideways. One that was lost at the left or right edge has probably left,
  // and another may come in there.
  const Box last = track.last.object.box.grown(0.05F);
  if (last.x < 0 || last.right() > static_cast<float>(frame.width))
    predicted.affinity -= tuning.edge_penalty;
  return predicted;
}

float appearance_term(const Object& detection, const Track& track) {
  if (!track.appearance) return 0;
  for (const Embedding& embedding : detection.embeddings) {
    if (embedding.repeated || embedding.model != track.appearance->model) continue;
    const float excess = similarity(embedding.values, track.appearance->values) -
                         embedding.model->card.decoder.threshold.value_or(default_similarity);
    return std::clamp<float>(appearance_weight * excess, -max_appearance_term, max_appearance_term);
  }
  return 0;
}

/// Whether a fast object could have come from the track's last box to the detection's.
bool may_have_leapt(const Object& detection, const Track& track, const TrackRules& rules) {
  if (detection.score < min_leap_score * rules.threshold) return false;
  const Box &box = detection.box, &last = track.last.object.box;
  const float size = std::sqrt(std::max(box.area(), last.area()));
  const float distance =
      std::hypot(box.centre().x - last.centre().x, box.centre().y - last.centre().y);
  const float growth = size / std::sqrt(std::min(box.area(), last.area()));
  const float aspect_change = (box.width / box.height) / (last.width / last.height);
  return distance <= max_speed * track.seconds_unseen * size &&
         growth <= std::pow(max_growth, track.seconds_unseen) &&
         std::max(aspect_change, 1 / aspect_change) <= max_aspect_change;
}

/// Whether the box is where a track stood still. Its score then does not matter.
bool is_back_in_place(const Box& box, const Track& track) {
  return (track.is_parked() || !track.has_moved) &&
         iou(box, track.last.object.box) >= same_place_overlap;
}

class Association {
 public:
  Association(std::span<Object* const> detections, std::span<const Track> tracks,
              const TrackRules& rules, const TrackTuning& tuning, Size frame)
      : detections_(detections),
        tracks_(tracks),
        rules_(rules),
        tuning_(tuning),
        grid_(frame, tracks.size()) {
    predictions_.reserve(tracks.size());
    for (const Track& track : tracks) {
      predictions_.push_back(prediction_of(track, tuning, frame));
      grid_.add(predictions_.back().gate, predictions_.size() - 1);
    }
  }

  std::vector<Match> solve() {
    std::vector<Match> possible;
    std::vector<bool> is_truncated(detections_.size());
    for (size_t row = 0; row < detections_.size(); ++row)
      is_truncated[row] = add_candidates(row, possible);
    std::vector<Match> matches = assign(possible);
    for (const Match& match : matches) {
      is_truncated[match.row] = false;
      predictions_[match.column].gate = {};
    }
    // A detection whose nearest tracks all went to others takes the best one that is still free.
    for (size_t row = 0; row < detections_.size(); ++row) {
      possible.clear();
      if (is_truncated[row]) add_candidates(row, possible);
      if (possible.empty()) continue;
      matches.push_back(std::ranges::max(possible, {}, &Match::weight));
      predictions_[matches.back().column].gate = {};
    }
    return matches;
  }

 private:
  struct Candidate {
    float distance;
    size_t column;
  };

  /// Adds a detection's matches with its nearest tracks. Returns whether there may be more.
  bool add_candidates(size_t row, std::vector<Match>& possible) {
    const Object& detection = *detections_[row];
    const KalmanFilter::Coordinates seen = KalmanFilter::coordinates_of(detection.box);
    std::vector<size_t> columns = grid_.of(detection.box);
    // Each detection starts its search at a different track, so that equal boxes do not all keep
    // the same few.
    std::ranges::rotate(columns, std::ranges::lower_bound(columns, row));
    nearest_.clear();
    for (const size_t column : columns) {
      const Prediction& predicted = predictions_[column];
      const float distance = predicted.distance_to(seen, 0) + predicted.distance_to(seen, 2);
      if (nearest_.size() == max_candidates && distance >= nearest_.back().distance) continue;
      if (iou(detection.box, predicted.gate) <= 0 || !may_continue(detection, column)) continue;
      nearest_.insert(std::ranges::upper_bound(nearest_, distance, {}, &Candidate::distance),
                      {distance, column});
      if (nearest_.size() > max_candidates) nearest_.pop_back();
    }
    for (const auto& [distance, column] : nearest_) {
      if (const float weight = affinity(detection, column); weight > 0)
        possible.push_back({row, column, weight});
    }
    return nearest_.size() == max_candidates;
  }

  bool may_continue(const Object& detection, size_t column) const {
    const Object& last = tracks_[column].last.object;
    if (last.stage != detection.stage) return false;
    // A detector may waver between two classes, such as car and truck. The box then stays the same.
    return last.label == detection.label || (!rules_.by_overlap_only && detection.stage &&
                                             iou(detection.box, predictions_[column].box) >= 0.5F);
  }

  float affinity(const Object& detection, size_t column) const {
    const Track& track = tracks_[column];
    const Prediction& predicted = predictions_[column];
    const float overlap = iou(detection.box, predicted.box);
    const bool has_low_score = detection.score < rules_.threshold, is_lost = track.misses > 0;
    // Overlap alone is enough for an object that moves more abruptly than the filter expects.
    const bool overlaps_enough = has_low_score ? overlap >= 0.5F && !is_lost : overlap >= 0.2F;
    if (rules_.by_overlap_only) return overlaps_enough ? overlap + (has_low_score ? 0.F : 1.F) : 0;
    if (track.is_parked() && track.seconds_unseen > 2 && overlap < 0.5F) return 0;

    const KalmanFilter::Coordinates seen = KalmanFilter::coordinates_of(detection.box);
    float sum = predicted.affinity + tuning_.overlap_weight * overlap +
                tuning_.score_weight * (detection.score - 1) + appearance_term(detection, track);
    // The logarithm lets a rare large error pass, as when a part of the object is hidden.
    sum -= tuning_.distance_penalty *
           std::log1p(predicted.distance_to(seen, 0) / tuning_.distance_scale);
    sum -= tuning_.size_change_penalty *
           std::log1p(predicted.distance_to(seen, 2) / tuning_.distance_scale);
    sum -= tuning_.score_change_penalty * std::abs(detection.score - track.mean_score);
    if (has_low_score)
      sum -= tuning_.low_score_penalty + (is_lost ? tuning_.lost_low_score_penalty : 0);
    if (detection.label != track.last.object.label) sum -= label_change_penalty;
    // A plausible match takes a track and a detection that would otherwise be left over.
    const bool is_plausible = is_lost ? is_back_in_place(detection.box, track)
                                      : overlaps_enough || may_have_leapt(detection, track, rules_);
    if (!is_plausible) return sum;
    return std::max(sum, (overlap > 0 ? overlap : iou(detection.box, track.last.object.box)) / 10);
  }

  std::span<Object* const> detections_;
  std::span<const Track> tracks_;
  const TrackRules& rules_;
  const TrackTuning& tuning_;
  std::vector<Prediction> predictions_;  ///< A track that is taken has an empty gate.
  SpatialGrid grid_;
  std::vector<Candidate> nearest_;  ///< A member only so that its memory is reused.
};

}  // namespace

std::vector<Match> associate(std::span<Object* const> detections, std::span<const Track> tracks,
                             const TrackRules& rules, const TrackTuning& tuning, Size frame) {
  return Association(detections, tracks, rules, tuning, frame).solve();
}

}  // namespace npu
