// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/json.h"

#include "npu/base/error.h"
#include "npu/base/file.h"

namespace npu {
namespace {

/// Copying and printing a value recurse, and an object's keys are searched one by one.
void refuse_odd_json(std::string_view text, const std::string& origin) {
  constexpr size_t most_depth = 64;
  constexpr int most_keys = 4096;
  std::vector<int> keys{0};  // At each depth.
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (letter == '/') {
      const bool block = text.substr(at, 2) == "/*";
      at = std::min(text.find(block ? "*/" : "\n", at + 2), text.size()) + (block ? 1 : 0);
    } else if (letter == '[' || letter == '{') {
      if (keys.size() > most_depth)
        throw Error("{} is nested past the limit of {}", origin, most_depth);
      keys.push_back(0);
    } else if ((letter == ']' || letter == '}') && keys.size() > 1) {
      keys.pop_back();
    } else if (letter == ':' && ++keys.back() > most_keys) {
      throw Error("{} has an object with keys past the limit of {}", origin, most_keys);
    }
  }
}

}  // namespace

Json parse_json(const std::string& text, const std::string& origin) {
  refuse_odd_json(text, origin);
  try {
    return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw Error("{} is not JSON, or is cut short:{}", origin,
                cause.substr(cause.find(']') + 1, 200));
  }
}

Json read_json(const std::string& path, size_t max_bytes) {
  return parse_json(read_text(path, max_bytes), path);
}

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace npu
