// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/image/image.h"

namespace npu {

/// How a whole picture differs from the one before.
struct SceneChange {
  /// It shows another scene. Boxes alone cannot tell: the next shot often has another face where
  /// the last one was, and that face would inherit the name.
  bool cut = false;
  Point shift;  ///< How far a turn of the camera has moved it, in pixels. It is 0 for a small one.
};

/// Tells cuts from changes of light and from turns of the camera, on a thumbnail of each frame.
class SceneChangeDetector {
 public:
  SceneChange compare_with_previous(const Plane& luma);

 private:
  Size size_;
  std::vector<float> last_;
};

}  // namespace npu
