// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <string>

#include "npu/preprocess/crop_scale.h"

namespace npu {

struct IpuConfig {
  CropScale crop_scale;
  std::optional<Size> layer_0;  ///< The size that the layers' regions were written for.
  LayerRequests layers;
};

/// Reads a pyramid's JSON in any of Horizon's three dialects: the X2's hb_vio, the X3's hb_vio, and
/// the X3's iot_vio.
IpuConfig read_hb_vio(const std::string& path);

}  // namespace npu
