// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/tracker.h"

#include <algorithm>
#include <map>

#include "npu/image/spatial_grid.h"
#include "npu/track/assignment.h"

namespace npu {

void Tracker::update(Results& results, const TrackRules& rules, bool cut) {
  std::erase_if(tracks_, [&](Track& track) {
    track.motion.predict();
    const bool ends = cut || (++track.unseen > rules.max_age && track.missed);
    if (ends) results.ended_tracks.push_back(track.number);
    return ends;
  });
  results.tracked = true;
  results.skipped ? add_predictions(results) : follow_detections(results, rules);
  for (const Track& track : tracks_) results.live_tracks.push_back(track.last.track_key());
  std::ranges::sort(results.live_tracks);
}

/// Removes the detections that it finds a track for.
void Tracker::associate(std::vector<Object*>& detections, Size frame, float least_overlap,
                        bool with_missed) {
  if (detections.empty()) return;
  SpatialGrid open(frame, tracks_.size());
  for (size_t column = 0; column < tracks_.size(); ++column) {
    const Track& track = tracks_[column];
    if (track.unseen > 0 && (with_missed || !track.missed)) open.add(track.motion.box(), column);
  }
  std::vector<Match> possible;
  for (size_t row = 0; row < detections.size(); ++row) {
    for (const size_t column : open.of(detections[row]->box)) {
      const float overlap = iou(detections[row]->box, tracks_[column].motion.box());
      if (overlap >= least_overlap && tracks_[column].last.label == detections[row]->label)
        possible.push_back({row, column, overlap});
    }
  }
  for (const Match& chosen : assign(possible)) {
    Object& detection = *detections[chosen.row];
    Track& track = tracks_[chosen.column];
    detection.track = track.number;
    track.motion.correct(detection.box);
    track.last = detection;
    track.unseen = 0;
  }
  std::erase_if(detections, [](const Object* detection) { return detection->track; });
}

void Tracker::follow_detections(Results& results, const TrackRules& rules) {
  std::vector<Object*> confident, doubtful;
  for (Object& object : results.objects) {
    if (object.track || object.box.area() <= 0 || !rules.selection.has(object)) continue;
    (object.score >= rules.threshold ? confident : doubtful).push_back(&object);
  }
  associate(confident, results.frame, 0.2F, true);
  associate(doubtful, results.frame, 0.5F, false);
  for (Track& track : tracks_) track.missed = track.unseen > 0;
  for (Object* newcomer : confident) {
    newcomer->track = next_number_++;
    tracks_.push_back({*newcomer->track, *newcomer, KalmanFilter(newcomer->box)});
  }
  for (Track& track : tracks_) {
    if (track.missed) continue;
    const Object* parent = track.last.parent ? results.find(*track.last.parent) : nullptr;
    track.parent.reset();
    if (parent && parent->track) track.parent = parent->track_key();
  }
}

void Tracker::add_predictions(Results& results) const {
  std::map<TrackKey, int> ids;
  for (const Object& object : results.objects) {
    if (object.track) ids[object.track_key()] = object.id;
  }
  for (const Track& track : tracks_) {
    const Box box = track.motion.box();
    if (track.missed || box.intersection(Box::of(results.frame)).area() <= 0) continue;
    Object object = track.last;
    object.move(Affine::between(object.box, box), Box::of(results.frame));
    for (Embedding& embedding : object.embeddings) embedding.repeated = true;
    object.box = box;
    object.parent.reset();
    if (track.parent && ids.contains(*track.parent)) object.parent = ids[*track.parent];
    object.foreign = false;
    object.predicted = true;
    ids[track.last.track_key()] = results.add(std::move(object)).id;
  }
}

}  // namespace npu
