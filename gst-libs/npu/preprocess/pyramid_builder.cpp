// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/pyramid_builder.h"

#include <map>
#include <mutex>

#include "npu/base/modules.h"

namespace npu {

PyramidDevice* find_pyramid_device(const std::string& name) {
  const std::string wanted = lower(trim(name));
  if (wanted.empty() || wanted == "cpu") return nullptr;
  static std::mutex lock;
  static auto& devices = *new std::map<std::string, std::unique_ptr<PyramidDevice>>;
  const std::scoped_lock held(lock);
  std::unique_ptr<PyramidDevice>& device = devices[wanted];
  if (!device) {
    device = with_context("expected cpu, or a chip that has a pyramid", [&] {
      return require_module(PyramidDevice::module_kind, wanted).create<PyramidDevice>();
    });
  }
  return device.get();
}

}  // namespace npu
