// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/log.h"

#include <atomic>

namespace npu {
namespace {
std::atomic<LogSink> current_sink{nullptr};
}

void set_log_sink(LogSink sink) { current_sink = sink; }

void log(LogLevel level, std::string_view message) {
  if (const LogSink sink = current_sink) sink(level, message);
}

}  // namespace npu
