// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <vector>

#include "npu/image/image.h"

namespace npu {

/// Notices when a video cuts to another scene. Boxes alone cannot tell: the next shot often has
/// another face where the last one was, and that face would inherit the name.
class CutDetector {
 public:
  /// Whether there is a scene cut between the previous frame and this one.
  bool is_cut(const Plane& luma);

 private:
  Size size_;
  std::vector<float> last_;
};

}  // namespace npu
