// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <string>

#include "npu/preprocess/chip.h"

namespace npu {

/// Reads a pyramid's JSON in any of Horizon's three dialects: the X2's hb_vio, the X3's hb_vio, and
/// the X3's iot_vio.
IpuConfig read_hb_vio(const std::string& path);

}  // namespace npu
