// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/pyramid_builder.h"

#include "npu/base/modules.h"

namespace npu {

PyramidDevice* find_pyramid_device(const std::string& name) {
  if (name.empty() || EnumNames<size_t, 2>{{"cpu", "horizon"}}.parse(name) == 0) return nullptr;
  static PyramidDevice* const horizon = require_module("horizon-vps").pyramid();
  return horizon;
}

}  // namespace npu
