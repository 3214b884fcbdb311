// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/results/attribute.h"

namespace npu {

/// The latest readings of one track's text. Old ones are forgotten, so a display may change.
class Readings {
 public:
  /// Adds a reading, and returns the text whose scores add up to the most, with their mean. Of two
  /// that tie, it returns the one that was read last. Readings that differ only in their spaces and
  /// punctuation, as a plate's often do, also support each other.
  Text vote(const Text& reading);

 private:
  struct Reading : Text {
    std::u32string letters;  ///< The text's letters and digits.
  };

  std::vector<Reading> latest_;  ///< The newest first.
};

}  // namespace npu
