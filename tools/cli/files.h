// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gst/npu/folders.h"

// Which files a command reads, and which it may write.
namespace npu {

/// Throws if an output cannot be written, or would replace an input or another output. Empty names
/// are options that were not given.
void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs = {});

/// Calls `take` for each trimmed line of a file's `text` that is not empty. What it throws gets the
/// file's name and the line's number.
void for_each_line(const std::string& text, const std::string& path,
                   const std::function<void(const std::string& line)>& take);

}  // namespace npu
