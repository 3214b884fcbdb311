// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "base/property.h"
#include "npu/track/tracker.h"

namespace npu {

/// How long lost tracks are kept: the properties that nputracker and npudetect share.
struct TrackLifeSettings {
  int max_age = TrackRules().max_age;
  double lost_seconds = TrackRules().lost_seconds;
  double parked_seconds = TrackRules().parked_seconds;

  TrackRules track_rules(const std::string& select, double threshold) const {
    return {Selection(select), static_cast<float>(threshold), max_age,
            static_cast<float>(lost_seconds), static_cast<float>(parked_seconds)};
  }
};

template <class S>
std::vector<Property> with_track_life_properties(std::vector<Property> properties) {
  properties.insert(
      properties.end(),
      {property<S, double>("lost-seconds", &S::lost_seconds,
                           "For how long a lost track can be taken up again", 0.0, 3600.0),
       property<S, double>("parked-seconds", &S::parked_seconds,
                           "The same for a track that stood still, and is probably hidden", 0.0,
                           86'400.0),
       property<S, int>("max-age", &S::max_age,
                        "A number of frames that replaces both times; -1 leaves them", -1, 9000)});
  return properties;
}

}  // namespace npu
