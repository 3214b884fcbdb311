// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <set>
#include <vector>

#include "npu/track/scene_change.h"
#include "npu/track/track.h"

namespace npu {

/// A track that its detector did not look for on a frame, because its place is known.
struct FollowedTrack {
  int64_t number;
  Box box;
};

/// What has happened since the frame before.
struct FrameStep {
  float seconds = 1.F / 30;
  SceneChange scene;
};

/// Follows objects from frame to frame.
class Tracker {
 public:
  Tracker() = default;
  /// `tuning` must outlive the tracker.
  explicit Tracker(const TrackTuning& tuning) : tuning_(&tuning) {}

  /// Gives the frame's detections their track numbers. An unmatched track is predicted if its
  /// detector skipped this frame, and is otherwise lost. A cut, or a change of the frame's size,
  /// ends every track first. `followed` is in the order of the numbers. Of two boxes that give one
  /// thing two labels, one is withheld.
  void update(Results& results, const TrackRules& rules, const FrameStep& step = {},
              std::span<const FollowedTrack> followed = {});

  /// In the order of the tracks' numbers.
  std::span<const Track> tracks() const { return tracks_; }

  /// Forgets the tracks. Track numbers are never reused.
  void clear() { tracks_.clear(); }

 private:
  void follow_camera(std::span<Object* const> detections);
  void match_detections(Results& results, const TrackRules& rules, bool may_follow_camera);
  std::set<int> drop_twins(std::vector<Object*>& detections, Results& results);
  void begin_tracks(std::span<Object* const> detections, const Results& results,
                    const TrackRules& rules);
  void remember_detections(std::span<Object* const> detections, Results& results);
  void predict_unmatched(Results& results, std::span<const FollowedTrack> followed);

  const TrackTuning* tuning_ = &fitted_track_tuning;
  std::vector<Track> tracks_;  ///< In the order of their numbers.
  int64_t next_number_ = 1;
  Size frame_;
  // These two add up the steps since the last frame that had a detection.
  float seconds_since_detection_ = 0;
  Point picture_shift_;
};

}  // namespace npu
