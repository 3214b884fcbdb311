// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

// Which files a command reads, and which it may write.
namespace npu {

/// What file managers and archivers leave behind.
bool is_hidden(const std::string& path);
/// By its name: whether a file in a folder is meant as a picture, or is a stray.
bool is_picture_name(const std::string& path);
/// The pictures under a folder, however deep, or else the files with that extension. They are
/// sorted, and none is hidden.
std::vector<std::string> find_files(const std::string& folder, const std::string& extension = "");

/// Throws if an output cannot be written, or would replace an input or another output. Empty names
/// are options that were not given.
void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs = {});

}  // namespace npu
