// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/base/yaml.h"

namespace npu {

/// Reads a list, or a mapping whose keys count from 0.
std::vector<std::string> labels_in(const YamlValue& setting);

/// One label a line. Of a WordNet line, such as "n02391049 zebra, ...", the first name. Of an
/// Ultralytics data set's YAML file, its `names`.
std::vector<std::string> read_labels(const std::string& path);
/// From a model's metadata, as Ultralytics writes it: {0: 'person', 1: 'bicycle'}. None if it is
/// otherwise.
std::vector<std::string> parse_label_map(const std::string& text);

}  // namespace npu
