// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <vector>

#include "npu/results/event.h"

namespace npu {

/// Turns per-frame results into events. Each `appeared` event is followed by exactly one `left`.
class EventGenerator {
 public:
  std::vector<TrackEvent> update(const Results& results, double seconds);
  /// Ends every track. Call this at the end of the stream.
  std::vector<TrackEvent> end_all();

 private:
  struct Visit {
    TrackEvent so_far;
    double since = 0;

    std::vector<std::string> inside;

    TrackEvent event(TrackEvent::Kind kind, const std::string& place = "",
                     bool forward = false) const;
    void see(const Object& object, const std::optional<Identity>& identity,
             std::vector<TrackEvent>& events);
    void end(std::vector<TrackEvent>& events) const;
  };

  std::map<TrackKey, Visit> visits_;
};

}  // namespace npu
