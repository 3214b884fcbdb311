// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

// Which files a command reads, and which it may write.
namespace npu {

/// Whether the path is a dot file, or a folder that file managers and archivers leave behind.
bool is_hidden(const std::string& path);
/// Whether the file's name marks it as a picture.
bool is_picture_name(const std::string& path);
/// Finds the files with that extension under a folder, recursively, or the pictures if `extension`
/// is empty. The result is sorted and has no hidden files.
std::vector<std::string> find_files(const std::string& folder, const std::string& extension = "");

/// Throws if an output cannot be written, or would replace an input or another output. Empty names
/// are options that were not given.
void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs = {});

}  // namespace npu
