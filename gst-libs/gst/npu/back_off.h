// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>

#include "npu/base/clock.h"

namespace npu {

/// How long to wait before a camera that has failed is tried again.
class BackOff {
 public:
  static constexpr std::chrono::milliseconds shortest{500}, longest{8000};
  /// Cameras lock an account after a few wrong passwords, commonly for this long.
  static constexpr std::chrono::minutes after_refused_login{30};

  /// Each delay is twice the last, unless the camera has delivered for a while in between.
  Clock::duration next(Clock::duration time_delivering, bool is_login_refused) {
    if (time_delivering > longest) delay_ = {};
    delay_ = std::clamp(2 * delay_, shortest, longest);
    return is_login_refused ? after_refused_login : delay_;
  }

 private:
  std::chrono::milliseconds delay_{};
};

}  // namespace npu
