// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/results/attribute.h"

namespace npu {

/// The latest readings of one track's text. Old ones are forgotten, so a display may change.
class Readings {
 public:
  /// Adds a reading, and returns the text whose scores add up to the most, with their mean. Of two
  /// that tie, it returns the one that was read last.
  Text vote(Text reading);

 private:
  std::vector<Text> latest_;  ///< The newest first.
};

}  // namespace npu
