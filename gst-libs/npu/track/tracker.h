// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <vector>

#include "npu/results/results.h"
#include "npu/track/descendants.h"
#include "npu/track/kalman_filter.h"

namespace npu {

struct TrackRules {
  Selection selection;
  /// A detection that scores below this can continue a track, but not begin one.
  float threshold = 0.6F;
  int max_age = 30;  ///< For how many frames a lost track can still be matched.
  /// If set, it narrows the selection.
  std::function<bool(const Object&)> may_follow;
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

/// Follows objects from frame to frame, in the manner of ByteTrack: confident detections are
/// matched to the tracks' predicted boxes first, and low-score detections to the remaining tracks.
class Tracker {
 public:
  /// Gives the frame's detections their track numbers. An unmatched track is predicted if its
  /// detector skipped this frame, and is otherwise lost. A `cut` ends every track first.
  /// `still` has the sorted numbers of the tracks that were not looked for because they stand
  /// still.
  void update(Results& results, const TrackRules& rules, bool cut = false,
              std::span<const int64_t> still = {});

  /// In the order of their numbers.
  std::vector<TrackState> states() const;

  /// For each track that is lost but has not ended, its last detection and where it is expected.
  std::vector<std::pair<const Object*, Box>> lost_tracks() const;

  /// Forgets the tracks. Track numbers are never reused.
  void clear() { tracks_.clear(); }

 private:
  struct Track {
    int64_t number;
    Object last;
    KalmanFilter motion;
    std::optional<TrackKey> parent;
    int unseen = 0;       ///< Frames since `last`.
    bool missed = false;  ///< The detector has run since `last` and not found the object.
    Descendants untracked_inside;
    int detections = 1;
    float fit = 0;
  };

  void associate(std::vector<Object*>& detections, Size frame, float min_iou, bool with_missed);
  void follow_detections(Results& results, const TrackRules& rules);
  void remember_parents_and_children(Results& results);
  void predict_or_lose(Results& results, std::span<const int64_t> still);

  std::vector<Track> tracks_;
  int64_t next_number_ = 1;
};

}  // namespace npu
