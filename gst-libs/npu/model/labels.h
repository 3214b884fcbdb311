// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/base/yaml.h"

// A class that numbered labels pass over gets its number as its label. If they count from 1, the
// first label is empty.
namespace npu {

/// Reads a list, or a mapping between numbers and labels in either direction.
std::vector<std::string> labels_in(const YamlValue& setting);

/// Reads labels in any of the forms that docs/cards.md lists. `origin` names them in messages, and
/// its extension may tell the form.
std::vector<std::string> parse_labels(const std::string& text, const std::string& origin);
std::vector<std::string> read_labels(const std::string& path);

}  // namespace npu
