// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/preprocess/crop_scale.h"

namespace npu {

/// What a chip's IPU and resizer accept, so that a pipeline for it can be checked without one.
struct ChipLimits {
  const char* name;
  Size min_input;
  int max_input;  ///< A side, as the next two are.
  int max_layer;
  bool enlarges;  ///< It has layers 24 to 29.

  int min_region;  ///< A side of the resizer's source, in its layer's pixels.
  int max_region;
  int max_crop_pixels;

  /// Null for "" and "none". Throws for a chip that is not known.
  static const ChipLimits* find(const std::string& name);

  /// Each throws, naming the limit and the value, if the chip would refuse.
  void check_pyramid(Size input, const CropScale& crop_scale, const LayerRequests& layers) const;
  void check_crop(const LayeredFrame& layered, const Placement& placement) const;
};

}  // namespace npu
