// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/tracker.h"

#include <algorithm>
#include <map>

#include "npu/image/spatial_grid.h"
#include "npu/track/assignment.h"

namespace npu {

namespace {

/// The tracks that overlap one detection most. Keeping only a few bounds the work of the assignment
/// when hundreds of boxes lie on top of each other.
class BestMatches {
 public:
  static constexpr size_t capacity = 8;

  explicit BestMatches(float min_weight) : min_weight_(min_weight) {}

  bool would_keep(float weight) const {
    return count_ < capacity ? weight >= min_weight_ : weight > matches_.back().weight;
  }
  void add(const Match& match) {
    size_t at = count_ < capacity ? count_++ : capacity - 1;
    for (; at > 0 && matches_[at - 1].weight < match.weight; --at) matches_[at] = matches_[at - 1];
    matches_[at] = match;
  }
  std::span<const Match> matches() const { return {matches_.data(), count_}; }

 private:
  float min_weight_;
  std::array<Match, capacity> matches_;
  size_t count_ = 0;
};

}  // namespace

void Tracker::update(Results& results, const TrackRules& rules, bool cut,
                     std::span<const int64_t> still) {
  std::erase_if(tracks_, [&](Track& track) {
    if (std::ranges::binary_search(still, track.number)) track.motion.stop();
    track.motion.predict();
    const bool ends = cut || (++track.unseen > rules.max_age && track.missed);
    if (ends) results.ended_tracks.push_back(track.number);
    return ends;
  });
  results.tracked = true;
  results.cut |= cut;
  follow_detections(results, rules);
  remember_parents_and_children(results);
  predict_or_lose(results, still);
  for (const Track& track : tracks_) results.live_tracks.push_back(track.last.track_key());
  std::ranges::sort(results.live_tracks);
}

std::vector<TrackState> Tracker::states() const {
  std::vector<TrackState> states;
  states.reserve(tracks_.size());
  for (const Track& track : tracks_) {
    KalmanFilter next = track.motion;
    next.predict();
    states.push_back({track.number, track.last.box, next.box(), track.unseen, track.detections,
                      track.fit, track.missed});
  }
  return states;
}

std::vector<std::pair<const Object*, Box>> Tracker::lost_tracks() const {
  std::vector<std::pair<const Object*, Box>> lost;
  for (const Track& track : tracks_) {
    if (track.missed) lost.emplace_back(&track.last, track.motion.box());
  }
  return lost;
}

/// Matches detections to tracks, and removes the matched ones from `detections`.
void Tracker::associate(std::vector<Object*>& detections, Size frame, float min_iou,
                        bool with_missed) {
  if (detections.empty()) return;
  SpatialGrid open(frame, tracks_.size());
  std::vector<Box> expected(tracks_.size());
  for (size_t column = 0; column < tracks_.size(); ++column) {
    const Track& track = tracks_[column];
    if (track.unseen > 0 && (with_missed || !track.missed))
      open.add(expected[column] = track.motion.box(), column);
  }
  const auto best_for = [&](size_t row) {
    const Object& detection = *detections[row];
    std::vector<size_t> columns = open.of(detection.box);
    // Each detection starts its search at a different track, so that equal boxes do not all keep
    // the same few.
    std::ranges::rotate(columns, std::ranges::lower_bound(columns, row));
    BestMatches best(min_iou);
    for (const size_t column : columns) {
      const float overlap = iou(detection.box, expected[column]);
      if (!best.would_keep(overlap)) continue;
      const Object& last = tracks_[column].last;
      if (last.stage == detection.stage && last.label == detection.label)
        best.add({row, column, overlap});
    }
    return best;
  };
  const auto join_track = [&](const Match& match) {
    Object& detection = *detections[match.row];
    Track& track = tracks_[match.column];
    detection.track = track.number;
    track.motion.correct(detection.box);
    track.last = detection;
    track.unseen = 0;
    track.fit = match.weight;
    track.detections = std::min(track.detections + 1, 1'000'000);
    expected[match.column] = {};
  };

  std::vector<Match> possible;
  std::vector<size_t> crowded;
  for (size_t row = 0; row < detections.size(); ++row) {
    const BestMatches best = best_for(row);
    possible.insert(possible.end(), best.matches().begin(), best.matches().end());
    if (best.matches().size() == BestMatches::capacity) crowded.push_back(row);
  }
  for (const Match& match : assign(possible)) join_track(match);
  // A detection whose best few tracks all went to others takes the best one that is still free.
  for (const size_t row : crowded) {
    if (detections[row]->track) continue;
    if (const BestMatches best = best_for(row); !best.matches().empty())
      join_track(best.matches()[0]);
  }
  std::erase_if(detections, [](const Object* detection) { return detection->track; });
}

void Tracker::follow_detections(Results& results, const TrackRules& rules) {
  std::vector<Object*> confident, low_score;
  for (Object& object : results.objects) {
    if (object.track || object.box.area() <= 0 || !rules.selection.has(object.label)) continue;
    if (rules.may_follow && !rules.may_follow(object)) continue;
    (object.score >= rules.threshold ? confident : low_score).push_back(&object);
  }
  associate(confident, results.frame, 0.2F, true);
  associate(low_score, results.frame, 0.5F, false);
  for (Object* unmatched : confident) {
    unmatched->track = next_number_++;
    tracks_.push_back({*unmatched->track, *unmatched, KalmanFilter(unmatched->box)});
  }
}

/// For each track seen on this frame, records its parent and the untracked objects inside it.
void Tracker::remember_parents_and_children(Results& results) {
  // Maps the id of each untracked child to the id of its nearest tracked ancestor.
  std::map<int, int> roots;
  std::map<int, std::vector<Object*>> inside;
  for (Object& object : results.objects) {
    if (object.track || !object.parent) continue;
    const auto above = roots.find(*object.parent);
    inside[roots[object.id] = above == roots.end() ? *object.parent : above->second].push_back(
        &object);
  }
  for (Track& track : tracks_) {
    if (track.unseen > 0) continue;
    const Object* parent = track.last.parent ? results.find(*track.last.parent) : nullptr;
    track.parent = parent && parent->track ? std::optional(parent->track_key()) : std::nullopt;
    const auto own = inside.find(track.last.id);
    track.untracked_inside.remember(
        track.last, own == inside.end() ? std::span<Object*>() : own->second, results.frame);
  }
}

void Tracker::predict_or_lose(Results& results, std::span<const int64_t> still) {
  std::map<TrackKey, int> predicted_ids;
  std::vector<TrackKey> present;
  for (const Object& object : results.objects) {
    if (object.track && !results.stages.empty()) present.push_back(object.track_key());
  }
  std::ranges::sort(present);
  for (Track& track : tracks_) {
    // If the parent is on this frame, an upstream stage has already repeated its remaining
    // children.
    const bool looked_for = !results.was_skipped(track.last.stage) ||
                            (track.parent && std::ranges::binary_search(present, *track.parent));
    const bool is_still = std::ranges::binary_search(still, track.number);
    track.missed = track.unseen > 0 && (track.missed || (looked_for && !is_still));
    if (track.unseen == 0 || track.missed) continue;
    const Box box = track.motion.box();
    if (box.intersection(Box::of(results.frame)).area() <= 0) continue;
    Object object = track.last.predicted_by(Affine::between(track.last.box, box), results.frame);
    object.box = box;
    const auto parent = track.parent ? predicted_ids.find(*track.parent) : predicted_ids.end();
    object.parent = parent == predicted_ids.end() ? std::nullopt : std::optional(parent->second);
    const int id = predicted_ids[track.last.track_key()] = results.add(std::move(object)).id;
    track.untracked_inside.repeat(id, results);
  }
}

}  // namespace npu
