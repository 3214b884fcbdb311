// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/association.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "npu/image/spatial_grid.h"
#include "npu/model/model.h"

namespace npu {
namespace {

// The evidence that a detection belongs to a track is a sum of these terms. It must be above 0.
constexpr float base_evidence = 7.5F;
constexpr float for_overlap = 2.6F;
constexpr float for_score = 4.0F;
constexpr float against_distance = 1.5F;
constexpr float against_other_size = 1.6F;
constexpr float against_vagueness = 0.73F;
constexpr float against_other_score = 2.9F;
constexpr float against_low_score = 2.9F;
constexpr float against_miss = 0.25F;
constexpr float against_weak_revival = 1.9F;
constexpr float against_youth = 1.5F;
constexpr float against_edge = 3.0F;
/// The squared distance, in standard deviations, up to which an error counts as normal.
constexpr float usual_distance = 5.9F;

constexpr int against_other_label = 3;
constexpr int for_likeness = 20;  ///< For each unit of cosine above the card's threshold.
constexpr int most_for_likeness = 6;
/// A detection is considered within this many standard deviations of the expected box.
constexpr int reach_in_deviations = 3;

/// Where a track should be on this frame.
struct Expectation {
  Box box, reach;
  KalmanFilter::Coordinates coordinates, precisions;
  float evidence;  ///< The part that does not depend on the detection.

  /// The squared distance along two axes, in standard deviations.
  float distance_to(const KalmanFilter::Coordinates& seen, size_t axis) const {
    const float first = seen[axis] - coordinates[axis];
    const float second = seen[axis + 1] - coordinates[axis + 1];
    return first * first * precisions[axis] + second * second * precisions[axis + 1];
  }
};

Expectation expectation_of(const Track& track, Size frame) {
  const Box box = track.motion.box();
  Expectation expected{box, box, KalmanFilter::coordinates_of(box), {}, base_evidence};
  const KalmanFilter::Coordinates variances = track.motion.variances();
  std::ranges::transform(variances, expected.precisions.begin(), [](float v) { return 1 / v; });
  const float across = std::sqrt(variances[0]), down = std::sqrt(variances[1]);
  expected.reach = Box::around(box.centre(), box.width + 2 * reach_in_deviations * across,
                               box.height + 2 * reach_in_deviations * down);
  constexpr float least_vagueness = 0.001F;
  expected.evidence -= against_vagueness * std::log(across * down / box.area() / least_vagueness);
  expected.evidence -= against_youth / static_cast<float>(track.detections);
  if (track.misses == 0) return expected;
  expected.evidence -= against_miss;
  // An object that was lost at the edge has probably left, and another may come in there.
  const Box last = track.last.box.grown(0.05F);
  if (last.x < 0 || last.right() > static_cast<float>(frame.width))
    expected.evidence -= against_edge;
  return expected;
}

float evidence_of_likeness(const Object& detection, const Track& track) {
  if (!track.appearance) return 0;
  for (const Embedding& embedding : detection.embeddings) {
    if (embedding.repeated || embedding.model != track.appearance->model) continue;
    const float excess = similarity(embedding.values, track.appearance->values) -
                         embedding.model->card.decoder.threshold.value_or(default_similarity);
    return std::clamp<float>(for_likeness * excess, -most_for_likeness, most_for_likeness);
  }
  return 0;
}

/// The tracks that are nearest to one detection. Keeping only a few bounds the work of the
/// assignment when hundreds of boxes lie on top of each other.
class NearestTracks {
 public:
  static constexpr size_t capacity = 8;
  using Entry = std::pair<float, size_t>;  ///< A distance and a column.

  bool is_full() const { return count_ == capacity; }
  bool would_keep(float distance) const { return !is_full() || distance < entries_.back().first; }
  void add(float distance, size_t column) {
    size_t at = is_full() ? capacity - 1 : count_++;
    for (; at > 0 && entries_[at - 1].first > distance; --at) entries_[at] = entries_[at - 1];
    entries_[at] = {distance, column};
  }
  std::span<const Entry> entries() const { return {entries_.data(), count_}; }

 private:
  std::array<Entry, capacity> entries_;
  size_t count_ = 0;
};

class Association {
 public:
  Association(std::span<Object* const> detections, std::span<const Track> tracks,
              const AssociationRules& rules)
      : detections_(detections), tracks_(tracks), rules_(rules), grid_(rules.frame, tracks.size()) {
    expected_.reserve(tracks.size());
    for (const Track& track : tracks) {
      expected_.push_back(expectation_of(track, rules.frame));
      grid_.add(expected_.back().reach, expected_.size() - 1);
    }
  }

  std::vector<Match> solve() {
    std::vector<Match> possible;
    std::vector<bool> may_have_more(detections_.size());
    for (size_t row = 0; row < detections_.size(); ++row)
      may_have_more[row] = list_matches(row, possible);
    std::vector<Match> matches = assign(possible);
    for (const Match& match : matches) {
      may_have_more[match.row] = false;
      expected_[match.column].reach = {};
    }
    // A detection whose nearest tracks all went to others takes the best one that is still free.
    for (size_t row = 0; row < detections_.size(); ++row) {
      possible.clear();
      if (may_have_more[row]) list_matches(row, possible);
      if (possible.empty()) continue;
      matches.push_back(std::ranges::max(possible, {}, &Match::weight));
      expected_[matches.back().column].reach = {};
    }
    return matches;
  }

 private:
  /// Returns whether it may have left some out.
  bool list_matches(size_t row, std::vector<Match>& possible) const {
    const Object& detection = *detections_[row];
    const KalmanFilter::Coordinates seen = KalmanFilter::coordinates_of(detection.box);
    std::vector<size_t> columns = grid_.of(detection.box);
    // Each detection starts its search at a different track, so that equal boxes do not all keep
    // the same few.
    std::ranges::rotate(columns, std::ranges::lower_bound(columns, row));
    NearestTracks nearest;
    for (const size_t column : columns) {
      const Expectation& expected = expected_[column];
      const float distance = expected.distance_to(seen, 0) + expected.distance_to(seen, 2);
      if (nearest.would_keep(distance) && iou(detection.box, expected.reach) > 0 &&
          may_continue(detection, column))
        nearest.add(distance, column);
    }
    for (const auto& [distance, column] : nearest.entries()) {
      if (const float weight = evidence(detection, column); weight > 0)
        possible.push_back({row, column, weight});
    }
    return nearest.is_full();
  }

  bool may_continue(const Object& detection, size_t column) const {
    const Object& last = tracks_[column].last;
    if (last.stage != detection.stage) return false;
    // A detector may waver between two classes, such as car and truck. The box then stays the same.
    return last.label == detection.label || (!rules_.by_overlap_only && detection.stage &&
                                             iou(detection.box, expected_[column].box) >= 0.5F);
  }

  float evidence(const Object& detection, size_t column) const {
    const Track& track = tracks_[column];
    const Expectation& expected = expected_[column];
    const float overlap = iou(detection.box, expected.box);
    const bool is_weak = detection.score < rules_.threshold, is_lost = track.misses > 0;
    // Overlap alone is enough for an object that moves more abruptly than the filter expects.
    const bool overlaps_enough = is_weak ? overlap >= 0.5F && !is_lost : overlap >= 0.2F;
    if (rules_.by_overlap_only) return overlaps_enough ? overlap + (is_weak ? 0.F : 1.F) : 0;
    if (track.is_parked() && track.seconds_unseen > 2 && overlap < 0.5F) return 0;

    const KalmanFilter::Coordinates seen = KalmanFilter::coordinates_of(detection.box);
    float sum = expected.evidence + for_overlap * overlap + for_score * (detection.score - 1) +
                evidence_of_likeness(detection, track);
    // The logarithm lets a rare large error pass, as when a part of the object is hidden.
    sum -= against_distance * std::log1p(expected.distance_to(seen, 0) / usual_distance);
    sum -= against_other_size * std::log1p(expected.distance_to(seen, 2) / usual_distance);
    sum -= against_other_score * std::abs(detection.score - track.usual_score);
    if (is_weak) sum -= against_low_score + (is_lost ? against_weak_revival : 0);
    if (detection.label != track.last.label) sum -= against_other_label;
    return overlaps_enough && !is_lost ? std::max(sum, overlap / 10) : sum;
  }

  std::span<Object* const> detections_;
  std::span<const Track> tracks_;
  AssociationRules rules_;
  std::vector<Expectation> expected_;  ///< A track that is taken has an empty reach.
  SpatialGrid grid_;
};

}  // namespace

std::vector<Match> associate(std::span<Object* const> detections, std::span<const Track> tracks,
                             const AssociationRules& rules) {
  return Association(detections, tracks, rules).solve();
}

}  // namespace npu
