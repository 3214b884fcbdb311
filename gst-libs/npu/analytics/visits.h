// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "npu/results/event.h"
#include "npu/track/fused_views.h"

namespace npu {

/// Turns per-frame results into events. Each `appeared` event is followed by exactly one `left`.
class EventGenerator {
 public:
  /// A track's events are held back until it has lasted this long, and dropped if it never does.
  void set_min_duration(double seconds) { min_duration_ = seconds; }

  std::vector<TrackEvent> update(const Results& results, double seconds);
  /// Ends every track. Call this at the end of the stream.
  std::vector<TrackEvent> end_all();

 private:
  struct Gap {
    double seconds_before;  ///< How long the visit had lasted.
    double end;             ///< The time at which the track came back.
  };
  /// A zone's name, and ZonePresence::stay.
  using Stay = std::pair<std::string, TrackKey>;
  struct Presence {
    Stay stay;
    bool has_events = false;  ///< False while the stay is one that an earlier visit has announced.
  };
  struct Visit {
    TrackEvent state;  ///< What is known of the visit. Each event is a copy of it.
    double since = 0;
    /// Set from a gap in the track until its next view.
    std::optional<Gap> gap;

    std::vector<Presence> inside;  ///< The zones that it is in now.
    std::map<std::string, int64_t> label_counts;
    FusedViews views;
    std::optional<Embedding> best_embedding;
    float best_weight = 0;
    std::vector<TrackEvent> pending;
    bool is_reported = false;  ///< Whether it has lasted long enough.

    void add_event(TrackEvent::Kind kind, const std::string& place = "", bool forward = false);
    void add_label(const std::string& label);
    bool shows_somebody_else(const Embedding& view) const;
    void add_view(const Embedding& view, float weight);
    void add_identity(const Identity& identity);
    void update_zones(const Object& object, const std::set<Stay>& announced);
  };

  void add_crossings(std::span<const TrackCrossing> crossings, std::vector<TrackEvent>& events);
  void forget_ended_stays(const Results& results);
  void end(Visit& visit, std::vector<TrackEvent>& events);
  void report(Visit& visit, std::vector<TrackEvent>& events);

  double min_duration_ = 0;
  double seconds_ = 0;  ///< The time of the last frame.
  int64_t visit_count_ = 0;
  std::map<TrackKey, Visit> visits_;
  std::set<Stay> announced_;  ///< The stays whose `entered` event has been reported.
  std::vector<TrackCrossing> pending_crossings_;
};

}  // namespace npu
