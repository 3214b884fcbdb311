// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/analytics/visits.h"

#include <algorithm>
#include <set>
#include <span>

#include "npu/model/model.h"
#include "npu/select/view_quality.h"
#include "npu/track/per_track.h"

namespace npu {

namespace {

/// After a longer gap in a track, its next view is checked for being somebody else.
constexpr int max_visit_gap_frames = 3;

bool has_name(const Object& object) { return object.identity.has_value(); }
bool has_embedding(const Object& object) { return !object.embeddings.empty(); }

bool is_calibrated(const Embedding& view) { return view.model->card.decoder.impostors.has_value(); }
bool has_calibrated_embedding(const Object& object) {
  return std::ranges::any_of(object.embeddings, is_calibrated);
}

/// A new embedding of a track, and its weight. The weight is 0 if there is none.
struct TrackView {
  const Embedding* embedding = nullptr;
  float weight = 0;
};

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
      described.push_back({child->label, child->score, child->box, child->track(), child->identity,
                           child->attributes, describe_children(*child)});
    return described;
  }

  /// Returns the object if `wanted` accepts it, or else a child. A person's box may also show the
  /// face of somebody behind, so of the children with one label that could be named, only the
  /// largest counts.
  const Object* find_in_subtree(const Object& object, bool (*wanted)(const Object&)) const {
    if (wanted(object)) return &object;
    std::vector<const Object*> children;
    std::ranges::copy_if(children_of(object), std::back_inserter(children),
                         [&](const Object* child) { return could_be_named(*child); });
    std::ranges::stable_sort(children, std::greater(),
                             [](const Object* child) { return child->box.area(); });
    std::set<std::string_view> labels;
    for (const Object* child : children) {
      if (!labels.insert(child->label).second) continue;
      if (const Object* found = find_in_subtree(*child, wanted)) return found;
    }
    return nullptr;
  }

  /// A calibrated model's embedding, which is a face's, comes before one of the whole figure.
  TrackView view_of(const Object& object) const {
    const Object* subject = find_in_subtree(object, has_calibrated_embedding);
    if (!subject) subject = find_in_subtree(object, has_embedding);
    if (!subject) return {};
    const Embedding& view = *std::ranges::max_element(subject->embeddings, {}, is_calibrated);
    return {&view, view.repeated ? 0 : weight_of(view, *subject)};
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

void EventGenerator::Visit::add_event(TrackEvent::Kind kind, const std::string& place,
                                      bool forward) {
  TrackEvent& event = pending.emplace_back(state);
  event.kind = kind;
  event.place = place;
  event.forward = forward;
}

void EventGenerator::Visit::add_label(const std::string& label) {
  const int64_t count = ++label_counts[label];
  if (count > label_counts[state.label]) state.label = label;
}

bool EventGenerator::Visit::shows_somebody_else(const Embedding& view) const {
  return is_calibrated(view) && views.fused().model == view.model && !views.resembles(view);
}

void EventGenerator::Visit::add_view(const Embedding& view, float weight) {
  if (best_embedding && is_calibrated(*best_embedding) != is_calibrated(view)) {
    if (!is_calibrated(view)) return;
    best_weight = 0;
  }
  gap.reset();
  views.add(view, weight);
  if (views.weight() < best_weight) return;
  best_weight = views.weight();
  best_embedding = views.fused();
}

void EventGenerator::Visit::update(const Object& object, const std::optional<Identity>& identity) {
  using enum TrackEvent::Kind;
  if (identity) {
    const bool name_changed = !state.identity || state.identity->name != identity->name;
    state.identity = identity;
    if (name_changed) add_event(named);
  }
  // A predicted box can overshoot an edge, so it causes no zone or line events.
  if (object.predicted) return;
  std::erase_if(inside, [&](const std::string& zone) {
    if (std::ranges::count(object.zones, zone, &ZonePresence::zone) > 0) return false;
    add_event(exited, zone);
    return true;
  });
  for (const Crossing& crossing : object.crossings)
    add_event(crossed, crossing.line, crossing.forward);
  for (const ZonePresence& presence : object.zones) {
    if (std::ranges::count(inside, presence.zone) > 0) continue;
    inside.push_back(presence.zone);
    if (std::ranges::count(state.zones, presence.zone) == 0) state.zones.push_back(presence.zone);
    add_event(entered, presence.zone);
  }
}

void EventGenerator::end(Visit& visit, std::vector<TrackEvent>& events) const {
  for (const std::string& zone : visit.inside) visit.add_event(TrackEvent::Kind::exited, zone);
  visit.add_event(TrackEvent::Kind::left);
  visit.pending.back().embedding = std::move(visit.best_embedding);
  report(visit, events);
}

void EventGenerator::report(Visit& visit, std::vector<TrackEvent>& events) const {
  visit.is_reported = visit.is_reported || visit.state.seconds >= min_duration_ - 1e-6;
  if (!visit.is_reported) return;
  std::ranges::move(visit.pending, std::back_inserter(events));
  visit.pending.clear();
}

std::vector<TrackEvent> EventGenerator::update(const Results& results, double seconds) {
  std::vector<TrackEvent> events;
  ++frame_;
  for (auto& [key, visit] : visits_) {
    if (has_ended(results, key)) end(visit, events);
  }
  std::erase_if(visits_, [&](const auto& entry) { return has_ended(results, entry.first); });
  const ObjectTree tree(results);
  for (const Object& object : results.objects) {
    if (!object.track()) continue;
    auto [entry, is_new] = visits_.try_emplace(*object.track_key);
    Visit& visit = entry->second;
    const auto [view, weight] = tree.view_of(object);
    if (!is_new && !visit.gap && frame_ - visit.frame > max_visit_gap_frames + 1)
      visit.gap = Gap{visit.state.seconds, seconds};
    double since = seconds;
    if (weight > 0 && visit.gap && visit.shows_somebody_else(*view)) {
      visit.state.seconds = visit.gap->seconds_before;
      since = visit.gap->end;
      end(visit, events);
      is_new = true;
    }
    if (is_new) {
      visit = {{.track = object.track_key->number,
                .tracker = object.track_key->tracker,
                .visit = ++visit_count_,
                .label = object.label},
               since};
    }

    visit.frame = frame_;
    visit.add_label(object.label);
    visit.state.box = object.box;
    visit.state.seconds = seconds - visit.since;
    if (!object.attributes.empty()) visit.state.attributes = object.attributes;
    update_children(visit.state.children, tree.describe_children(object));
    if (is_new) visit.add_event(TrackEvent::Kind::appeared);
    if (weight > 0) visit.add_view(*view, weight);
    const Object* named = tree.find_in_subtree(object, has_name);
    visit.update(object, named ? named->identity : std::nullopt);
    report(visit, events);
  }
  return events;
}

std::vector<TrackEvent> EventGenerator::end_all() {
  std::vector<TrackEvent> events;
  for (auto& [key, visit] : visits_) end(visit, events);
  visits_.clear();
  return events;
}

}  // namespace npu
