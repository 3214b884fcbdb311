// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <map>

#include "npu/results/results.h"

namespace npu {

/// What a stage after the tracker remembers of each track.
template <class State>
class PerTrack {
 public:
  /// Call first for each frame. It forgets the tracks that have ended.
  void begin_frame(const Results& results) {
    ++frame_;
    std::erase_if(states_, [&](const auto& entry) {
      const auto& ended = results.ended_tracks;
      // The frame that said so may have been dropped on the way.
      return frame_ - entry.second.touched > longest_absence ||
             std::ranges::find(ended, entry.first.first) != ended.end();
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
  static constexpr int64_t longest_absence = 10'000;

  struct Entry {
    State state{};
    int64_t touched = 0;
  };

  std::map<std::pair<int64_t, std::string>, Entry> states_;
  int64_t frame_ = 0;
};

}  // namespace npu
