// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/publish/sink.h"

#include "npu/base/error.h"
#include "npu/base/modules.h"
#include "npu/publish/file_sink.h"

namespace npu {

std::unique_ptr<LineSink> LineSink::open(const std::string& location, const Options& options) {
  const size_t scheme = location.find("://");
  if (scheme == std::string::npos) return std::make_unique<FileSink>(location, options);
  if (!location.starts_with("mqtt://") && !location.starts_with("mqtts://")) {
    throw Error(
        "location starts with {}://, but must be a file, - for standard output, mqtt:// or "
        "mqtts://",
        location.substr(0, scheme));
  }
  return std::unique_ptr<LineSinkFactory>(require_module("mqtt").broker())
      ->connect(location, options);
}

}  // namespace npu
