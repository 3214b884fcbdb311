// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/base/yaml.h"

namespace npu {

/// Reads a list, or a mapping whose keys count from 0.
std::vector<std::string> labels_in(const YamlValue& setting);

/// Reads one label from each line. From a WordNet line such as "n02391049 zebra, ...", takes the
/// first name. From the YAML file of an Ultralytics data set, takes `names`.
std::vector<std::string> read_labels(const std::string& path);
/// Parses labels from a model's metadata, as Ultralytics writes them: {0: 'person', 1: 'bicycle'}.
/// Returns no labels for any other format.
std::vector<std::string> parse_label_map(const std::string& text);

}  // namespace npu
