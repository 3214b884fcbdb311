// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/results/results.h"
#include "npu/track/kalman_filter.h"
#include "npu/track/last_seen.h"

namespace npu {

struct TrackRules {
  Selection selection;
  /// A detection that scores below this can continue a track, but not begin one.
  float threshold = 0.6F;
  float lost_seconds = 2;     ///< For how long a lost track can still be matched.
  float parked_seconds = 10;  ///< For a track that stood still when it was lost.
  /// Matches only by overlap and within a label, gives every confident detection a track, and keeps
  /// every lost track for `lost_seconds`.
  bool by_overlap_only = false;
  /// If set, it narrows the selection.
  std::function<bool(const Object&)> may_track;
};

/// What a tracker knows of one object.
struct Track {
  LastSeen last;  ///< Its last detection, and the untracked objects inside that.
  KalmanFilter motion;
  int detections = 1;
  int64_t followed_frames = 0;          ///< On which its place was known without a detection.
  float mean_score = 0;                 ///< A running mean.
  std::optional<Embedding> appearance;  ///< A running mean of its embeddings.

  int unseen = 0;  ///< Frames since `last`.
  float seconds_unseen = 0;
  int misses = 0;  ///< How often the detector has run since `last` and not found the object.

  Box resting_place;          ///< Where it has stayed for `seconds_at_rest`.
  float seconds_at_rest = 0;  ///< Counted up to `last`.
  bool has_moved = false;     ///< Whether it has ever left a resting place.

  std::optional<TrackKey> parent;
  bool is_face = false;

  const TrackKey& key() const { return *last.object.track_key; }
  /// Whether it stood still when it was last seen. If it is lost, it is probably hidden. That is
  /// not so for a face: the next person at a door stands in the same place.
  bool is_parked() const { return seconds_at_rest >= 0.5F && !is_face; }
};

}  // namespace npu
