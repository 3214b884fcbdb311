// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>

#include "npu/profile/profile.h"

namespace npu {

/// An upper limit on a percentile: "p99=50" from end to end, or "detector:p95=20" for an element.
class Budget {
 public:
  explicit Budget(const std::string& text);

  /// Returns why the profile fails the budget, if it does. Throws if the budget names an element
  /// that is not in the profile.
  std::optional<std::string> breach(const Profile& profile) const;

 private:
  std::string element_, percentile_;
  double DurationStats::* figure_;
  double limit_ms_;
};

}  // namespace npu
