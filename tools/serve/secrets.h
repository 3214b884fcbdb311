// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/base/yaml.h"

namespace npu {

/// The value's text, with each ${NAME} replaced by that environment variable and each ${file:PATH}
/// by that file's line. Between the :// and the @ of an address, the replacement is escaped.
std::string with_secrets(const YamlValue& value);

/// Hides the passwords of addresses, and whatever with_secrets() has put into any value. All that
/// the service says goes through this.
std::string without_secrets(std::string text);

/// Writes a line of the service's log to standard error, without its secrets.
void log_line(const std::string& subject, const std::string& news);

}  // namespace npu
