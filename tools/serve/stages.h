// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

namespace npu {

/// The `pipeline` of a camera, and what the service must know of the elements in it.
struct Stages {
  /// The user's elements, with a pyramid and a tracker put in if they lack those.
  std::string line = "npupyramid";
  std::string gallery;  ///< That of the first npumatch, or empty.
  std::string blur;     ///< The labels that its overlays hide.
  bool draws = false;

  /// Starts the elements once, and throws what they find wrong.
  static Stages check(const std::string& line);

  bool operator==(const Stages&) const = default;
};

}  // namespace npu
