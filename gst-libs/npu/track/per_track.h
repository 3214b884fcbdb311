// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <map>

#include "npu/results/results.h"

namespace npu {

/// Frames after which a track counts as ended, since the frame that said so may have been dropped
/// on the way.
inline constexpr int64_t longest_absence = 10'000;

inline bool has_ended(const Results& results, int64_t track, const std::string& label) {
  return std::ranges::any_of(results.ended_tracks, [&](const auto& ended) {
    return ended.first == track && ended.second == label;
  });
}

/// What a stage after the tracker remembers of each track.
template <class State>
class PerTrack {
 public:
  /// Call first for each frame. It forgets the tracks that have ended.
  void begin_frame(const Results& results) {
    ++frame_;
    std::erase_if(states_, [&](const auto& entry) {
      return frame_ - entry.second.touched > longest_absence ||
             has_ended(results, entry.first.first, entry.first.second);
    });
  }

  /// The object must have a track.
  State& operator[](const Object& object) {
    // Two trackers, for two labels, may give the same numbers.
    Entry& entry = states_[{*object.track, object.label}];
    entry.touched = frame_;
    return entry.state;
  }

  /// Counts from 1.
  int64_t frame() const { return frame_; }
  void clear() { states_.clear(); }

 private:
  struct Entry {
    State state{};
    int64_t touched = 0;
  };

  std::map<std::pair<int64_t, std::string>, Entry> states_;
  int64_t frame_ = 0;
};

}  // namespace npu
