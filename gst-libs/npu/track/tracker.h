// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/results/results.h"
#include "npu/track/kalman_filter.h"

namespace npu {

struct TrackRules {
  Selection selection;
  /// A detection that scores less can continue a track, but not begin one.
  float threshold = 0.6F;
  int max_age = 30;  ///< Frames for which a track that was missed can be taken up again.
};

/// Follows objects from frame to frame, in the manner of ByteTrack: confident detections are
/// matched to the tracks' predicted boxes first, and doubtful ones to the tracks left over.
class Tracker {
 public:
  /// Numbers the detections of an inferred frame, or adds the predicted objects to a skipped one. A
  /// `cut` ends every track first.
  void update(Results& results, const TrackRules& rules, bool cut = false);
  /// Forgets the tracks. Numbers go on counting, so none is used twice.
  void clear() { tracks_.clear(); }

 private:
  struct Track {
    int64_t number;
    Object last;
    KalmanFilter motion;
    std::optional<TrackKey> parent;
    int unseen = 0;       ///< Frames since `last`.
    bool missed = false;  ///< The detector has looked since, and not found it.
  };

  void associate(std::vector<Object*>& detections, Size frame, float least_overlap,
                 bool with_missed);
  void follow_detections(Results& results, const TrackRules& rules);
  void add_predictions(Results& results) const;

  std::vector<Track> tracks_;
  int64_t next_number_ = 1;
};

}  // namespace npu
