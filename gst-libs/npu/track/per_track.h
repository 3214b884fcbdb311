// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <map>

#include "npu/results/results.h"

namespace npu {

inline bool has_ended(const Results& results, const TrackKey& track) {
  return results.trackers > 0 && !std::ranges::binary_search(results.live_tracks, track);
}

/// A track that has been missing from the frames for more than these seconds may be somebody else's
/// when it is back. At a brisk walk of 1.5 m/s, a head moves by its own width in about this time.
constexpr double max_seconds_missing = 0.125;
/// So may any track, after no frame has come for more than these seconds.
constexpr double max_seconds_between_frames = 1;

/// What a stage after the tracker remembers of each track, and of each part of a tracked object.
template <class State>
class PerTrack {
 public:
  /// Call this first for each frame. It forgets the tracks that have ended and the parts that are
  /// gone.
  void begin_frame(const Results& results) {
    ++frame_;
    std::vector<TrackKey> parts;
    for (const Object& object : results.objects) {
      if (object.track_key && object.track_key->is_part()) parts.push_back(*object.track_key);
    }
    std::ranges::sort(parts);
    std::erase_if(states_, [&](const auto& entry) {
      const TrackKey& key = entry.first;
      return key.is_part() ? !std::ranges::binary_search(parts, key) : has_ended(results, key);
    });
  }

  /// The object must have a `track_key`.
  State& operator[](const Object& object) { return states_[object.track_key.value()]; }
  /// The number of the current frame, starting at 1.
  int64_t frame() const { return frame_; }
  void clear() { states_.clear(); }

 private:
  std::map<TrackKey, State> states_;
  int64_t frame_ = 0;
};

}  // namespace npu
