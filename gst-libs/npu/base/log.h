// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string_view>

namespace npu {

enum class LogLevel { warning, info, debug };

using LogSink = void (*)(LogLevel level, std::string_view message);

/// Messages are dropped until a sink is set. The plugin sends them to GST_DEBUG.
void set_log_sink(LogSink sink);

void log(LogLevel level, std::string_view message);

}  // namespace npu
