// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace npu {

using Json = nlohmann::ordered_json;

/// Allows comments, because vendors' files have them. Errors name `origin` and the position.
Json parse_json(const std::string& text, const std::string& origin);
/// The default limit is large enough for the annotations of COCO's whole training set.
Json read_json(const std::string& path, size_t max_bytes = size_t{1} << 30);
/// Bytes that are not UTF-8 are replaced.
std::string to_text(const Json& json, int indent = -1);

}  // namespace npu
