// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <vector>

#include "npu/track/scene_change.h"
#include "npu/track/track.h"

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

/// What a tracker knows of a track between two frames.
struct TrackState {
  int64_t number;
  Box last;      ///< Its last detection.
  Box expected;  ///< Where it should be on the next frame.
  int unseen;    ///< Frames since its last detection.
  int detections;
  /// The intersection over union of its last detection with the box that was expected.
  float fit;
  bool missed;  ///< The detector has looked for it since, and not found it.
};

/// What has happened since the frame before.
struct FrameStep {
  float seconds = 1.F / 30;
  SceneChange scene;
};

/// Follows objects from frame to frame.
class Tracker {
 public:
  /// Gives the frame's detections their track numbers. An unmatched track is predicted if its
  /// detector skipped this frame, and is otherwise lost. A cut, or a change of the frame's size,
  /// ends every track first. `still` has the sorted numbers of the tracks that were not looked for
  /// because they stand still.
  void update(Results& results, const TrackRules& rules, const FrameStep& step = {},
              std::span<const int64_t> still = {});

  /// In the order of their numbers.
  std::vector<TrackState> states() const;

  /// For each track that is lost but has not ended, its last detection and where it is expected.
  std::vector<std::pair<const Object*, Box>> lost_tracks() const;

  /// Forgets the tracks. Track numbers are never reused.
  void clear() { tracks_.clear(); }

 private:
  void follow_camera(std::span<Object* const> detections, std::span<const int64_t> still);
  void match_detections(Results& results, const TrackRules& rules, std::span<const int64_t> still);
  void begin_tracks(std::span<Object* const> detections, const Results& results,
                    const TrackRules& rules);
  void remember_detections(std::span<Object* const> detections, Results& results);
  void predict_unmatched(Results& results, std::span<const int64_t> still);

  std::vector<Track> tracks_;  ///< In the order of their numbers.
  int64_t next_number_ = 1;
  Size frame_;
  float frame_seconds_ = FrameStep().seconds;  ///< The length of the last step.
  // These two add up the steps since the last frame that had a detection.
  float seconds_since_detection_ = 0;
  Point picture_shift_;
};

}  // namespace npu
