// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <set>

#include "npu/analytics/visits.h"
#include "npu/base/json.h"

// What users count in a clip, and how two runs on it agree.
namespace npu {

/// The tracks, visits, crossings and entries of one run.
class ClipCounts {
 public:
  void add(const Results& results, double seconds);
  /// Call this after the last frame. A track that ends just past a line may still cross it.
  void finish() { count(events_.end_all()); }
  Json to_json() const;

 private:
  void count(const std::vector<TrackEvent>& events);

  std::set<TrackKey> tracks_;
  EventGenerator events_;
  int64_t visits_ = 0;
  std::map<std::string, Zone::Totals> crossings_;  ///< For each line.
  std::vector<Zone> places_;                       ///< With their totals so far.
};

/// How many of the reference's objects another run finds, frame by frame.
struct ClipAgreement {
  int64_t sure_objects = 0, sure_objects_found = 0;
  int64_t objects = 0, false_objects = 0;

  /// An object of the reference is sure if it scores at least `sure_score`. One of the other run
  /// is false if the reference has none like it, at any score.
  void add(const Results& reference, const Results& tested, float sure_score);
};

}  // namespace npu
