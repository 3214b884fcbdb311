// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/base/yaml.h"

namespace npu {

/// A file of a model, and where its publisher keeps it.
struct ModelFile {
  std::string name;  ///< Empty if there is no such file.
  std::string url;
  std::string sha256;

  std::vector<std::string> other_names;  ///< File names of other exports of the model.
  /// For a file that is published only inside a Python package: NAME==VERSION, and the file's path
  /// in that wheel.
  std::string wheel, member;

  bool can_be_fetched() const { return !url.empty() || !wheel.empty(); }

  static ModelFile parse(const YamlValue& setting);
};

}  // namespace npu
