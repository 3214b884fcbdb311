// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <vector>

#include "npu/select/mosaic.h"
#include "npu/track/tracker.h"

namespace npu {

/// Motion is searched on one frame in this many, which is how soon a newcomer is found.
constexpr int search_interval = 3;

/// How a live stream is doing.
enum class Load { keeping_up, behind, far_behind };

/// Where a detector is to look on one frame.
struct DetectionPlan {
  bool scan = false;  ///< At the whole frame.
  /// Whether the windows are also to find new objects, and not only the tracks in `targets`.
  bool searches = false;
  std::vector<Window> windows;
  std::vector<TrackState> targets;  ///< The tracks that have a window.
  std::vector<int64_t> still;  ///< The sorted numbers of the tracks that are kept without a look.
};

/// Decides from motion and tracks which parts of each frame are worth a detector's time.
class Schedule {
 public:
  /// Starts again with a scan. `scan` is the placement of the whole frame.
  void restart(const InputSpec& input, const Placement& scan);

  /// Call this once for each frame. The caller must carry out the plan.
  DetectionPlan plan(const Motion& motion, std::span<const TrackState> tracks, int scan_interval,
                     Load load);
  /// Takes the place of plan() where only a scan will do. `seconds` have passed since the last
  /// frame.
  DetectionPlan plan_for_blur(float seconds, Load load);
  /// Call this if the frame was scanned, whatever the plan said.
  void record_scan();
  /// Call this if a track was found at the scan's scale, but not in its smaller window.
  void enlarge(int64_t track) { histories_[track].enlargement *= 1.5F; }

  /// Windows at the scan's scale, which hold whatever objects reach into the boxes.
  std::vector<Window> search_windows(std::span<const Box> boxes) const;

 private:
  struct TrackHistory {
    float enlargement = 1;
    int frames_without_motion = 0;  ///< Since anything moved there.
  };

  void record_motion(const Motion& motion, std::span<const TrackState> tracks);
  Window window_for(const TrackState& track) const;
  std::vector<Window> merged(std::vector<Window> windows) const;

  Placement scan_;
  float object_size_ = 0;  ///< In the input's pixels.
  float min_zoom_ = 0, max_zoom_ = 1;
  bool scan_is_due_ = true;
  int since_scan_ = 0, since_search_ = 0, since_run_ = 0;  ///< In frames.
  float seconds_skipped_ = 0;    ///< By plan_for_blur(), since the last scan.
  std::vector<Box> unsearched_;  ///< The motion since the last search that no track explains.
  std::map<int64_t, TrackHistory> histories_;  ///< By the track's number.
};

}  // namespace npu
