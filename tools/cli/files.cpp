// SPDX-License-Identifier: LGPL-2.1-or-later
#include "cli/files.h"

#include <filesystem>

#include "npu/base/file.h"
#include "npu/base/text.h"

namespace npu {

namespace fs = std::filesystem;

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

void for_each_line(const std::string& text, const std::string& path,
                   const std::function<void(const std::string&)>& take) {
  for (size_t number = 0; const std::string& line : lines(text)) {
    ++number;
    if (!line.empty()) with_context(path + ':' + std::to_string(number), [&] { take(line); });
  }
}

}  // namespace npu
