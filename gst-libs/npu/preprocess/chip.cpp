// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/chip.h"

#include "npu/base/modules.h"

namespace npu {

std::unique_ptr<ChipLimits> ChipLimits::find(const std::string& chip) {
  const std::string wanted = lower(trim(chip));
  if (wanted.empty() || wanted == "none") return nullptr;
  return require_module(IpuFamily::module_kind, wanted).create<IpuFamily>()->limits(wanted);
}

IpuConfig read_ipu_config(const std::string& path) {
  return require_module(IpuFamily::module_kind).create<IpuFamily>()->read_config(path);
}

}  // namespace npu
