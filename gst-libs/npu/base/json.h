// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace npu {

using Json = nlohmann::ordered_json;

/// Comments are allowed, as vendors' files have them. Throws with `origin` and the place of a
/// fault.
Json parse_json(const std::string& text, const std::string& origin);
/// The annotations of all of COCO's training set are under the default.
Json read_json(const std::string& path, size_t max_bytes = size_t{1} << 30);
/// Bytes that are not UTF-8 are replaced.
std::string to_text(const Json& json, int indent = -1);

}  // namespace npu
