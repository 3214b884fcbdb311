// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/runtime/runtime.h"

namespace npu {

/// The back ends of this project, whether or not they were built.
std::vector<std::string> known_backends();

/// Loads the module on first use, and never unloads it. Throws with the reason if it cannot be had.
Runtime& open_backend(const std::string& name);

/// The first back end that reads such a file and can be loaded.
std::string backend_for(const std::string& file);

}  // namespace npu
