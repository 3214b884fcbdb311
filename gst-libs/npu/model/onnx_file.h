// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <set>
#include <string>

#include "npu/base/modules.h"
#include "npu/tensor/input_spec.h"

namespace npu {

/// An ONNX model whose input's width and height have been made open.
struct OpenedModel {
  std::string bytes;
  Size exported;  ///< The size that the input had.
};

/// Reads and edits ONNX files. This is a module, because a board that runs no ONNX file has no room
/// for libonnx and protobuf. A damaged file gives an empty result, and the runtime then reports it.
class OnnxFiles {
 public:
  static constexpr const char* module_kind = "onnx";

  virtual ~OnnxFiles() = default;

  /// The names by which a file refers to its external data.
  virtual std::set<std::string> data_locations(const std::string& path) const = 0;

  /// The shape of the first input.
  virtual Shape input_shape(const std::string& path) const = 0;

  /// Rewrites a file that was exported at a fixed size: it opens the input's sides, removes the
  /// other tensors' shapes, and turns the fixed sizes of Resize nodes into scales. A model that
  /// holds its size elsewhere, as in a table of anchors, still fails at any other size.
  ///
  /// Returns nullopt for a model whose input is already open, or is not one picture.
  virtual std::optional<OpenedModel> open_input_size(const std::string& path,
                                                     const InputSpec& input) const = 0;
};

/// Loads the module. Throws if it is not installed.
inline std::unique_ptr<OnnxFiles> onnx_files() {
  return require_module(OnnxFiles::module_kind).create<OnnxFiles>();
}

}  // namespace npu
