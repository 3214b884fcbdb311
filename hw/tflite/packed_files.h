// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace npu {

/// Reads the ZIP archive that may follow a TensorFlow Lite model in its file. The result has the
/// keys of Ultralytics' metadata, and the text of a file of labels as `label-file`.
std::map<std::string, std::string> packed_metadata(std::string_view model);

}  // namespace npu
