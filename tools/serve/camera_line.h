// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "media/pipeline.h"

namespace npu {

/// The `pipeline` of a camera, and what the service must know of the elements in it.
struct CameraLine {
  std::string written;  ///< The user's elements.
  bool has_pyramid = false, has_zones = false;
  std::vector<std::string>
      galleries;     ///< Those of its npumatch elements. The page enrols in the first.
  std::string blur;  ///< The labels that its overlays hide.
  bool draws = false;

  /// Starts the elements once, and throws what they find wrong.
  static CameraLine check(const std::string& written);

  /// The user's elements, after a pyramid if they have none.
  std::string completed() const;

  bool operator==(const CameraLine&) const = default;
};

/// Gives a camera's pipeline a tracker if it has none, and makes each npupublish append to its
/// file, which every restart would otherwise empty.
void adapt_to_service(const Pipeline& pipeline);

}  // namespace npu
