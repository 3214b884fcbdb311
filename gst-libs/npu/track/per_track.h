// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <map>

#include "npu/results/results.h"

namespace npu {

inline bool has_ended(const Results& results, const TrackKey& track) {
  return results.tracked && !std::ranges::binary_search(results.live_tracks, track);
}

/// What a stage after the tracker remembers of each track.
template <class State>
class PerTrack {
 public:
  /// Call first for each frame. It forgets the tracks that have ended.
  void begin_frame(const Results& results) {
    ++frame_;
    std::erase_if(states_, [&](const auto& entry) { return has_ended(results, entry.first); });
  }

  /// The object must have a track.
  State& operator[](const Object& object) { return states_[object.track_key()]; }

  /// Counts from 1.
  int64_t frame() const { return frame_; }
  void clear() { states_.clear(); }

 private:
  std::map<TrackKey, State> states_;
  int64_t frame_ = 0;
};

}  // namespace npu
