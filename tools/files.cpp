// SPDX-License-Identifier: LGPL-2.1-or-later
#include "files.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "npu/base/error.h"
#include "npu/base/file.h"
#include "npu/base/text.h"

namespace npu {

namespace fs = std::filesystem;

bool is_hidden(const std::string& path) {
  const std::string name = fs::path(path).filename();
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

bool is_picture_name(const std::string& path) {
  // Kinds that may not be readable are here too: those deserve a verdict, not silence.
  constexpr std::array extensions{".jpg",  ".jpeg", ".jfif", ".png",  ".bmp", ".gif", ".tif",
                                  ".tiff", ".webp", ".heic", ".avif", ".ppm", ".pgm"};
  return !is_hidden(path) &&
         std::ranges::find(extensions, lower(fs::path(path).extension().string())) !=
             extensions.end();
}

std::vector<std::string> find_files(const std::string& folder, const std::string& extension) {
  std::vector<std::string> paths;
  if (!fs::is_directory(folder)) throw Error("{} is not a folder", folder);
  const auto options = fs::directory_options::follow_directory_symlink |
                       fs::directory_options::skip_permission_denied;
  for (auto entry = fs::recursive_directory_iterator(folder, options); entry != end(entry);
       ++entry) {
    const fs::path& path = entry->path();
    // A loop of links must end.
    if (entry.depth() >= 6 || is_hidden(path)) entry.disable_recursion_pending();
    std::error_code ignored;
    if (is_hidden(path) || entry->is_directory(ignored)) continue;
    if (extension.empty() ? is_picture_name(path) : lower(path.extension().string()) == extension)
      paths.push_back(path);
  }
  std::ranges::sort(paths);
  return paths;
}

void check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs) {
  std::error_code ignored;
  const auto place = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path), ignored);
  };
  std::erase(inputs, "");
  for (const std::string& output : outputs) {
    if (output.empty()) continue;
    check_replaceable(output);
    for (const std::string& input : inputs) {
      if (fs::equivalent(output, input, ignored) || place(output) == place(input))
        throw Error("{} is an input or another output too, and would be overwritten", output);
    }
    inputs.push_back(output);
  }
}

}  // namespace npu
