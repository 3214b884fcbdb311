// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/tracker.h"

#include <algorithm>

#include "npu/track/assignment.h"

namespace npu {

void Tracker::update(Results& results, const TrackRules& rules, bool cut) {
  std::erase_if(tracks_, [&](Track& track) {
    track.motion.predict();
    const bool ends = cut || (++track.unseen > rules.max_age && track.missed);
    if (ends) results.ended_tracks.emplace_back(track.number, track.last.label);
    return ends;
  });
  results.tracked = true;
  results.skipped ? add_predictions(results) : follow_detections(results, rules);
  for (const Track& track : tracks_)
    results.lasting_tracks.emplace_back(track.number, track.last.label);
}

/// Removes the detections that it finds a track for.
void Tracker::associate(std::vector<Object*>& detections, float least_overlap, bool with_missed) {
  std::vector<std::vector<float>> worth;
  for (const Object* detection : detections) {
    std::vector<float>& row = worth.emplace_back();
    for (const Track& track : tracks_) {
      const bool open = track.unseen > 0 && (with_missed || !track.missed);
      const float overlap = open ? iou(detection->box, track.motion.box()) : 0;
      row.push_back(overlap >= least_overlap && track.last.label == detection->label ? overlap : 0);
    }
  }
  const auto chosen = assign(worth);
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (!chosen[i]) continue;
    Track& track = tracks_[*chosen[i]];
    detections[i]->track = track.number;
    track.motion.correct(detections[i]->box);
    track.last = *detections[i];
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
  associate(confident, 0.2F, true);
  associate(doubtful, 0.5F, false);
  for (Track& track : tracks_) track.missed = track.unseen > 0;
  for (Object* newcomer : confident) {
    newcomer->track = next_number_++;
    tracks_.push_back({*newcomer->track, *newcomer, Motion(newcomer->box)});
  }
  for (Track& track : tracks_) {
    if (track.missed) continue;
    const Object* parent = track.last.parent ? results.find(*track.last.parent) : nullptr;
    track.parent.reset();
    if (parent && parent->track) track.parent.emplace(*parent->track, parent->label);
  }
}

void Tracker::add_predictions(Results& results) const {
  for (const Track& track : tracks_) {
    const Box box = track.motion.box();
    if (track.missed || box.intersection(Box::of(results.frame)).area() <= 0) continue;
    Object object = track.last;
    object.move(Affine::between(object.box, box), Box::of(results.frame));
    for (Embedding& embedding : object.embeddings) embedding.repeated = true;
    object.box = box;
    object.parent.reset();
    for (const Object& other : results.objects) {
      if (other.track && track.parent == std::pair(*other.track, other.label))
        object.parent = other.id;
    }
    object.foreign = false;
    object.predicted = true;
    results.add(std::move(object));
  }
}

}  // namespace npu
