// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/runtime.h"

#include <algorithm>

#include "npu/base/file.h"

namespace npu {

const std::string& LoadOptions::file_on_disk() const {
  if (file.starts_with(provided_folder) || weights.starts_with(provided_folder)) {
    throw Error("this back end reads models only from real files, not from memory");
  }
  return file;
}

size_t Runtime::device_index(const std::string& device) const {
  if (device.empty()) return 0;
  const std::vector<std::string> names = devices();
  const auto found = std::ranges::find(names, lower(device), lower);
  if (found == names.end()) {
    throw Error(ErrorKind::not_found, "there is no device '{}' here. {}", device,
                suggest(device, names));
  }
  return found - names.begin();
}

}  // namespace npu
