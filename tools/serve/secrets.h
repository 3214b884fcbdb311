// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/base/log.h"
#include "npu/base/yaml.h"

namespace npu {

/// The value's text, with each ${NAME} replaced by that environment variable and each ${file:PATH}
/// by that file's line. In the login of an address, or in a value of its query, it is escaped.
/// The replacements, and the secrets of addresses, are noted for without_secrets().
std::string with_secrets(const YamlValue& value);

/// Writes a line of the service's log to standard error, without its secrets.
void log_line(const std::string& subject, const std::string& text);

}  // namespace npu
