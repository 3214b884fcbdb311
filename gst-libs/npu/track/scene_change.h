// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/image/image.h"
#include "npu/results/results.h"

namespace npu {

/// How a whole picture differs from the one before.
struct SceneChange {
  /// It shows another scene. Boxes alone cannot tell: the next shot often has another face where
  /// the last one was, and that face would inherit the name.
  bool cut = false;
  Point shift;  ///< How far a turn of the camera has moved it, in pixels. It is 0 for a small one.
};

/// A frame's luma at 64x36 pixels, and how it differs from the frame before.
struct Thumbnail {
  Size frame;
  std::vector<float> pixels;
  std::weak_ptr<const Thumbnail> previous;
  SceneChange change;  ///< Since `previous`.
};

/// Tells cuts from changes of light and from turns of the camera.
class SceneChangeDetector {
 public:
  /// The first detector of a pipeline measures the frame, and leaves its thumbnail in `results`.
  /// Later ones use that.
  SceneChange compare_with_previous(const Plane& luma, Results& results);

 private:
  std::shared_ptr<const Thumbnail> last_;
};

}  // namespace npu
