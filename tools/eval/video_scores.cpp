// SPDX-License-Identifier: LGPL-2.1-or-later
#include "eval/video_scores.h"

#include <algorithm>

namespace npu {
namespace {

bool has_object_like(const Results& results, const Object& object) {
  constexpr float least_overlap = 0.5F;  // As in PASCAL VOC.
  return std::ranges::any_of(results.objects, [&](const Object& other) {
    return !other.parent && other.label == object.label &&
           iou(other.box, object.box) >= least_overlap;
  });
}

}  // namespace

void ClipCounts::add(const Results& results, double seconds) {
  for (const Object& object : results.objects) {
    if (object.track()) tracks_.insert(*object.track_key);
  }
  count(events_.update(results, seconds));
  places_ = results.zones;
}

void ClipCounts::count(const std::vector<TrackEvent>& events) {
  for (const TrackEvent& event : events) {
    if (event.kind == TrackEvent::Kind::appeared) ++visits_;
    if (event.kind != TrackEvent::Kind::crossed) continue;
    Zone::Totals& totals = crossings_[event.place];
    ++(event.forward ? totals.forward : totals.backward);
  }
}

Json ClipCounts::to_json() const {
  int64_t crossings = 0, entries = 0;
  Json lines = Json::object(), zones = Json::object();
  for (const Zone& place : places_) {
    if (place.kind == Zone::Kind::line) {
      const auto totals =
          crossings_.contains(place.name) ? crossings_.at(place.name) : Zone::Totals();
      lines[place.name] = {{"forward", totals.forward}, {"backward", totals.backward}};
      crossings += totals.forward + totals.backward;
    } else if (place.kind == Zone::Kind::area) {
      zones[place.name] = {{"entered", place.totals.entered}};
      entries += place.totals.entered;
    }
  }
  return {{"tracks", tracks_.size()}, {"visits", visits_}, {"crossings", crossings},
          {"entries", entries},       {"lines", lines},    {"zones", zones}};
}

void ClipAgreement::add(const Results& reference, const Results& tested, float sure_score) {
  for (const Object& object : reference.objects) {
    if (object.parent || object.score < sure_score) continue;
    ++sure_objects;
    if (has_object_like(tested, object)) ++sure_objects_found;
  }
  for (const Object& object : tested.objects) {
    if (object.parent) continue;
    ++objects;
    if (!has_object_like(reference, object)) ++false_objects;
  }
}

}  // namespace npu
