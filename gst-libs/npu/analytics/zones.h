// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "npu/analytics/line_side.h"
#include "npu/analytics/tuning.h"
#include "npu/analytics/zone_map.h"
#include "npu/track/kalman_filter.h"

namespace npu {

/// Says which zones objects are in and which lines they cross, and keeps the totals.
///
/// One object may have several tracks in turn, if it is hidden or the stream breaks off. A track
/// that begins where another was lost therefore takes over its stays in zones and its sides of
/// lines.
class ZoneWatcher {
 public:
  /// The objects of `earlier` have entered before this stream, and do not enter again.
  explicit ZoneWatcher(ZoneMap map, const Occupancy& earlier = {},
                       const CountTuning& tuning = fitted_count_tuning);

  /// Withholds the selected objects that are in an exclusion. `seconds` is the frame's time.
  void update(Results& results, const Selection& selection, double seconds);
  /// Ends the tracks, and forgets where they were. The totals are kept.
  void clear();

 private:
  /// The state of one track for one zone or line.
  struct ZoneState {
    std::optional<double> since;   ///< When the track came into the zone.
    std::optional<TrackKey> stay;  ///< See ZonePresence::stay.
    TrackKey taken_from;           ///< The track that had the stay before this one, if any did.
    bool is_handed_over = false;   ///< A later track has taken over the stay.
    LineSide side;
  };
  /// A track, until no later one can take over from it.
  struct Trail {
    TrackKey key;
    std::string label;  ///< Empty for an object from before the stream.
    Box box;            ///< Its last detection.
    KalmanFilter motion;
    std::vector<ZoneState> states;
    double seen_at = 0;      ///< On the clock of `watched_`.
    int detections = 1;      ///< Counted up to those that confirm a track.
    bool is_nested = false;  ///< It began on top of an older track.
    bool is_in_view = false;
    bool has_left_frame = false;
    /// The stream has broken off or cut since its last detection, so it may be anywhere.
    bool is_interrupted = false;
  };

  /// For each stage, how many of its objects that have no track are in each zone.
  using UntrackedCounts = std::map<std::optional<int>, std::vector<int>>;

  void advance_to(const Results& results, double seconds);
  void lose_absent_tracks(Results& results, const Selection& selection, std::span<Zone> zones);
  std::vector<Trail*> predecessors_of(const Object& object);
  Trail begin_trail(const Object& object, std::span<const Zone> zones);
  void follow(Object& object, bool is_seen, std::span<Zone> zones);
  void update_stay(Zone& zone, size_t index, const TrackKey& key, Trail& trail) const;
  void add_presence(Zone& zone, Object& object, const ZoneState& state) const;
  void count_untracked(Results& results, const Selection& selection, std::span<Zone> zones);
  void report_trails(Results& results, std::span<Zone> zones) const;

  Point anchor_of(const Box& box) const;
  float margin_of(const Box& box) const;
  TrackPosition position_of(const Trail& trail) const;

  ZoneMap map_;
  CountTuning tuning_;
  UntrackedCounts untracked_counts_;  ///< From the last frame on which each stage ran.
  std::map<TrackKey, Trail> trails_;
  Size frame_;
  double seconds_ = 0, step_ = 0;  ///< The last frame's time, and how long after the one before.
  double watched_ = 0;             ///< The seconds of the stream, without its stalls.
};

}  // namespace npu
