// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/analytics/visits.h"

#include <algorithm>
#include <set>
#include <span>

#include "npu/track/per_track.h"

namespace npu {

namespace {

/// Finds the objects inside each object of a frame.
class ObjectTree {
 public:
  explicit ObjectTree(const Results& results) {
    for (const Object& object : results.objects) {
      if (object.parent && *object.parent < object.id) children_[*object.parent].push_back(&object);
    }
  }

  std::vector<Child> describe_children(const Object& object) const {
    std::vector<Child> described;
    for (const Object* child : children_of(object))
      described.push_back({child->label, child->score, child->box, child->track, child->identity,
                           child->attributes, describe_children(*child)});
    return described;
  }

  /// Returns the object's identity, or else that of a child. A person's box may also show the face
  /// of somebody behind, so of the children with one label that could be named, only the largest
  /// counts.
  std::optional<Identity> identity_of(const Object& object) const {
    if (object.identity) return object.identity;
    std::vector<const Object*> children;
    std::ranges::copy_if(children_of(object), std::back_inserter(children),
                         [&](const Object* child) { return could_be_named(*child); });
    std::ranges::stable_sort(children, std::greater(),
                             [](const Object* child) { return child->box.area(); });
    std::set<std::string_view> labels;
    for (const Object* child : children) {
      if (!labels.insert(child->label).second) continue;
      if (std::optional<Identity> identity = identity_of(*child)) return identity;
    }
    return std::nullopt;
  }

 private:
  std::span<const Object* const> children_of(const Object& object) const {
    const auto found = children_.find(object.id);
    return found == children_.end() ? std::span<const Object* const>() : found->second;
  }

  bool could_be_named(const Object& object) const {
    return !object.embeddings.empty() ||
           std::ranges::any_of(children_of(object),
                               [&](const Object* child) { return could_be_named(*child); });
  }

  std::map<int, std::vector<const Object*>> children_;
};

/// Keeps the known children whose label is not in `seen`, as when a person has turned away.
void update_children(std::vector<Child>& known, std::vector<Child> seen) {
  std::erase_if(known, [&](const Child& child) {
    return std::ranges::count(seen, child.label, &Child::label) > 0;
  });
  std::ranges::move(seen, std::back_inserter(known));
}

}  // namespace

TrackEvent EventGenerator::Visit::event(TrackEvent::Kind kind, const std::string& place,
                                        bool forward) const {
  TrackEvent made = so_far;
  made.kind = kind;
  made.place = place;
  made.forward = forward;
  return made;
}

void EventGenerator::Visit::see(const Object& object, const std::optional<Identity>& identity,
                                std::vector<TrackEvent>& events) {
  using enum TrackEvent::Kind;
  if (identity) {
    const bool name_changed = !so_far.identity || so_far.identity->name != identity->name;
    so_far.identity = identity;
    if (name_changed) events.push_back(event(named));
  }
  // A predicted box can overshoot an edge, so it causes no zone or line events.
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

void EventGenerator::Visit::end(std::vector<TrackEvent>& events) const {
  for (const std::string& zone : inside) events.push_back(event(TrackEvent::Kind::exited, zone));
  events.push_back(event(TrackEvent::Kind::left));
}

std::vector<TrackEvent> EventGenerator::update(const Results& results, double seconds) {
  std::vector<TrackEvent> events;

  std::erase_if(visits_, [&](const auto& entry) {
    const bool over = has_ended(results, entry.first);
    if (over) entry.second.end(events);
    return over;
  });
  const ObjectTree tree(results);
  for (const Object& object : results.objects) {
    if (!object.track) continue;
    const auto [entry, is_new] = visits_.try_emplace(object.track_key());
    Visit& visit = entry->second;
    if (is_new) visit = {{.track = *object.track, .label = object.label}, seconds};

    visit.so_far.box = object.box;
    visit.so_far.seconds = seconds - visit.since;
    if (!object.attributes.empty()) visit.so_far.attributes = object.attributes;
    update_children(visit.so_far.children, tree.describe_children(object));
    if (is_new) events.push_back(visit.event(TrackEvent::Kind::appeared));
    visit.see(object, tree.identity_of(object), events);
  }
  return events;
}

std::vector<TrackEvent> EventGenerator::end_all() {
  std::vector<TrackEvent> events;
  for (const auto& [key, visit] : visits_) visit.end(events);
  visits_.clear();
  return events;
}

}  // namespace npu
