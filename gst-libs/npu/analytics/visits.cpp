// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/analytics/visits.h"

#include <algorithm>

#include "npu/track/per_track.h"

namespace npu {

TrackEvent Visits::Visit::event(TrackEvent::Kind kind, const std::string& place,
                                bool forward) const {
  TrackEvent made = so_far;
  made.kind = kind;
  made.place = place;
  made.forward = forward;
  return made;
}

void Visits::Visit::see(const Object& object, std::vector<TrackEvent>& events) {
  using enum TrackEvent::Kind;
  if (object.identity) {
    const bool is_news = !so_far.identity || so_far.identity->name != object.identity->name;
    so_far.identity = object.identity;
    if (is_news) events.push_back(event(named));
  }
  // A prediction that overshoots an edge has not passed it.
  if (object.predicted) return;
  std::erase_if(inside, [&](const std::string& zone) {
    if (std::ranges::count(object.zones, zone, &ZonePresence::zone) > 0) return false;
    events.push_back(event(exited, zone));
    return true;
  });
  for (const Crossing& crossing : object.crossings)
    events.push_back(event(crossed, crossing.line, crossing.forward));
  for (const ZonePresence& presence : object.zones) {
    if (std::ranges::count(inside, presence.zone) > 0) continue;
    inside.push_back(presence.zone);
    if (std::ranges::count(so_far.zones, presence.zone) == 0) so_far.zones.push_back(presence.zone);
    events.push_back(event(entered, presence.zone));
  }
}

void Visits::Visit::end(std::vector<TrackEvent>& events) const {
  for (const std::string& zone : inside) events.push_back(event(TrackEvent::Kind::exited, zone));
  events.push_back(event(TrackEvent::Kind::left));
}

std::vector<TrackEvent> Visits::follow(const Results& results, double seconds) {
  std::vector<TrackEvent> events;

  std::erase_if(visits_, [&](const auto& entry) {
    const bool over = has_ended(results, entry.first);
    if (over) entry.second.end(events);
    return over;
  });
  for (const Object& object : results.objects) {
    if (!object.track) continue;
    const auto [entry, is_new] = visits_.try_emplace(object.track_key());
    Visit& visit = entry->second;
    if (is_new) visit = {{.track = *object.track, .label = object.label}, seconds};

    visit.so_far.box = object.box;
    visit.so_far.seconds = seconds - visit.since;
    if (is_new) events.push_back(visit.event(TrackEvent::Kind::appeared));
    visit.see(object, events);
  }
  return events;
}

std::vector<TrackEvent> Visits::end_all() {
  std::vector<TrackEvent> events;
  for (const auto& [key, visit] : visits_) visit.end(events);
  visits_.clear();
  return events;
}

}  // namespace npu
