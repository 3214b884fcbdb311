// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <set>
#include <string>
#include <vector>

#include "npu/model/model.h"

// Which files hold a model's weights, and the hash that identifies them.

namespace npu {

/// The paths of the files that a runtime reads beside the model although no card names them: an
/// ONNX file's external data, or PaddlePaddle's parameters. Throws if one is missing. This reads
/// the whole of an ONNX file.
std::vector<std::string> external_data_files(const std::string& model);

/// The names by which an ONNX file refers to its external data.
std::set<std::string> onnx_data_locations(const std::string& path);

/// The path of one external data file of an ONNX model. Throws if the file is missing.
std::string external_data_path(const std::string& model, const std::string& location);

/// Sets the model's two hashes. `weights` is empty unless the card names such a file, and
/// `data_files` comes from external_data_files().
void hash_weights(Model& model, const std::string& file, const std::string& weights,
                  const std::vector<std::string>& data_files);

}  // namespace npu
