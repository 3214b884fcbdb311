// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "npu/tensor/tensor.h"

namespace onnx {
class ModelProto;
}

namespace npu {

/// Types and shapes, by the name of the tensor.
using LayerInfos = std::map<std::string, TensorInfo>;

struct Node {
  std::string type;
  std::vector<std::string> inputs, outputs;
  std::map<std::string, std::vector<int64_t>> integers;
  std::map<std::string, float> reals;
  std::map<std::string, std::string> texts;
  std::string name;
  std::string stored;  ///< The serialized node, which keeps what the fields above leave out.

  int64_t integer(const std::string& key, int64_t otherwise) const;
  bool is_one_of(std::initializer_list<std::string_view> types) const;
};

/// A node with no attributes that takes over `node`'s name and outputs.
inline Node replacement_for(const Node& node, const char* type, std::vector<std::string> inputs) {
  return {.type = type, .inputs = std::move(inputs), .outputs = node.outputs, .name = node.name};
}

inline Node transpose_node(const std::string& name, const std::string& from, const std::string& to,
                           const Shape& order) {
  return {.type = "Transpose",
          .inputs = {from},
          .outputs = {to},
          .integers = {{"perm", order}},
          .name = name};
}

struct Weights {
  Shape shape;
  std::vector<float> values;
};

/// An ONNX model to read and rewrite. It keeps protobuf, which is slow to compile, in one file.
/// Constant nodes have become weights, every node has a name, and nodes are in the order in which
/// they run.
class Graph {
 public:
  /// Converts an older file to `min_opset`, for which it may need the shapes of its `layers`.
  explicit Graph(const std::string& path, int min_opset = 0, const LayerInfos& layers = {});

  std::vector<Node> nodes;
  std::vector<TensorInfo> inputs;
  std::vector<std::string> outputs;
  /// Changed or new weights. They hide the file's own of the same name.
  std::map<std::string, Tensor> constants;
  std::map<std::string, std::string> metadata;
  /// Types and shapes for the outputs. They hide the file's own.
  LayerInfos output_infos;
  int opset = 0;

  bool is_constant(const std::string& name) const {
    return constants.contains(name) || stored_.contains(name);
  }
  Shape shape_of(const std::string& constant) const;
  /// Returns nullopt unless `name` is a float32 constant.
  std::optional<Weights> weights(const std::string& name) const;
  /// A node's attribute of that name, or else the integers in `constants` that are its input at
  /// `index`. Many attributes became inputs in later opsets. Empty if the node has neither.
  Shape integers(const Node& node, const std::string& attribute, size_t index) const;
  /// Adds a constant, and returns its new name.
  template <class T>
  std::string add(DataType type, Shape shape, const std::vector<T>& values) {
    const Tensor tensor = Tensor::allocate(TensorInfo::dense(fresh_name(), type, std::move(shape)));
    std::ranges::copy(values, reinterpret_cast<T*>(tensor.data));
    return constants.emplace(tensor.info.name, tensor).first->first;
  }
  std::string add(const Weights& weights) {
    return add(DataType::float32, weights.shape, weights.values);
  }
  std::string fresh_name();

  std::vector<const Node*> consumers(const std::string& tensor) const;
  /// Null for an input or a constant.
  const Node* producer(const std::string& tensor) const;
  /// The only node that reads the tensor. Null unless there is exactly one and the tensor is not a
  /// graph output.
  const Node* only_consumer(const std::string& tensor) const;
  /// The tensors that depend on the input's values, and not only on its shape.
  std::set<std::string> activations() const;
  bool is_quantised() const;

  /// Makes every node and output that reads `from` read `to`.
  void replace_reads(const std::string& from, const std::string& to);
  /// Renames a node's output, for that node and for all that reads it.
  void rename_tensor(const std::string& from, const std::string& to);
  /// Removes the nodes that no output depends on.
  void prune();

  /// Serializes the model, without unused weights.
  std::string bytes() const;

 private:
  std::shared_ptr<const onnx::ModelProto> file_;
  std::map<std::string, int> stored_;  ///< Indices of the file's weights, by name.
  size_t names_given_ = 0;
};

/// Whether the path names an ONNX file, the only format whose graph the tools can read.
bool is_onnx(const std::string& path);

}  // namespace npu
