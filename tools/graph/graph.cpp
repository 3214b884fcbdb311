// SPDX-License-Identifier: LGPL-2.1-or-later
#include "graph/graph.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <filesystem>

#include "npu/base/file.h"
#include "npu/model/weights.h"

// Declared here because libonnx's version_converter/convert.h takes most of a minute to check.
namespace onnx::version_conversion {
ModelProto ConvertVersion(const ModelProto& model, int opset);
}

namespace npu {
namespace {

/// The protobuf of Ubuntu 22.04 has no Assign().
template <class Field, class Values>
void assign(Field& field, const Values& values) {
  field = Field(values.begin(), values.end());
}

/// Returns whether there are any. The ONNX library of Ubuntu 22.04 is older than functions, and
/// holds them as unknown fields.
template <class Proto>
bool copy_functions(const Proto& from, Proto& to) {
  if constexpr (requires { from.functions(); }) {
    *to.mutable_functions() = from.functions();
    return from.functions_size() > 0;
  } else {
    to.mutable_unknown_fields()->MergeFrom(from.unknown_fields());
    return !from.unknown_fields().empty();
  }
}

using onnx::AttributeProto;

/// In the order of DataType.
constexpr std::array element_types{onnx::TensorProto::FLOAT, onnx::TensorProto::FLOAT16,
                                   onnx::TensorProto::UINT8, onnx::TensorProto::INT8,
                                   onnx::TensorProto::INT16, onnx::TensorProto::INT32,
                                   onnx::TensorProto::INT64};

int opset_of(const onnx::ModelProto& model) {
  for (const auto& set : model.opset_import()) {
    if (set.domain().empty() || set.domain() == "ai.onnx") return static_cast<int>(set.version());
  }
  return 0;
}

void store(const TensorInfo& info, onnx::ValueInfoProto& to) {
  to.set_name(info.name);
  auto* type = to.mutable_type()->mutable_tensor_type();
  type->set_elem_type(element_types.at(static_cast<size_t>(info.type)));
  for (const int64_t side : info.shape) {
    auto* dimension = type->mutable_shape()->add_dim();
    if (side > 0) dimension->set_dim_value(side);
  }
}

/// `files` holds the data files that have been read, by their location.
void inline_external_data(onnx::TensorProto& tensor, const std::string& model,
                          std::map<std::string, FileBytes>& files) {
  if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
  std::map<std::string, std::string> entries;
  for (const auto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
  // These bytes go into files that the user passes on, so a model may not name just any file.
  const auto location = std::filesystem::path(entries["location"]).lexically_normal();
  if (location.empty() || location.is_absolute() || *location.begin() == "..") {
    throw Error("{} keeps weights in '{}', which is not under its own folder", model,
                location.string());
  }
  const std::string path = external_data_path(model, location);
  const std::string_view bytes = files.try_emplace(path, path).first->second.text();
  const size_t offset = parse_number<size_t>(entries["offset"]).value_or(0);
  const size_t length = parse_number<size_t>(entries["length"]).value_or(bytes.size() - offset);
  if (offset > bytes.size() || length > bytes.size() - offset)
    throw Error("{} is cut short: the weights {} lie past its end", path, tensor.name());
  tensor.set_raw_data(bytes.data() + offset, length);
  tensor.clear_external_data();
  tensor.clear_data_location();
}

void inline_external_data(onnx::GraphProto& graph, const std::string& model,
                          std::map<std::string, FileBytes>& files) {
  for (onnx::TensorProto& tensor : *graph.mutable_initializer())
    inline_external_data(tensor, model, files);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) inline_external_data(*attribute.mutable_t(), model, files);
      if (attribute.has_g()) inline_external_data(*attribute.mutable_g(), model, files);
    }
  }
}

onnx::ModelProto read_model(const std::string& path, int min_opset, const LayerInfos& layers) {
  onnx::ModelProto model;
  const FileBytes bytes(path);
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      model.graph().node().empty()) {
    throw Error("{} is cut short, or is not ONNX", path);
  }
  std::map<std::string, FileBytes> data_files;
  inline_external_data(*model.mutable_graph(), path, data_files);
  if (opset_of(model) >= min_opset) return model;
  for (const onnx::NodeProto& node : model.graph().node()) {
    if (node.op_type().ends_with("Softmax") && node.input_size() == 1 &&
        layers.contains(node.input(0))) {
      store(layers.at(node.input(0)), *model.mutable_graph()->add_value_info());
    }
  }
  return with_context(
      fmt::format("{} is of opset {}. Export it with {} or later, since it cannot be converted",
                  path, opset_of(model), min_opset),
      [&] { return onnx::version_conversion::ConvertVersion(model, min_opset); });
}

Node node_of(const onnx::NodeProto& stored) {
  Node node{stored.op_type(),
            {stored.input().begin(), stored.input().end()},
            {stored.output().begin(), stored.output().end()}};
  node.name = stored.name().empty() ? stored.output(0) : stored.name();
  node.stored = stored.SerializeAsString();
  for (const AttributeProto& attribute : stored.attribute()) {
    if (attribute.type() == AttributeProto::INT) node.integers[attribute.name()] = {attribute.i()};
    if (attribute.type() == AttributeProto::INTS)
      node.integers[attribute.name()] = {attribute.ints().begin(), attribute.ints().end()};
    if (attribute.type() == AttributeProto::FLOAT) node.reals[attribute.name()] = attribute.f();
    if (attribute.type() == AttributeProto::STRING) node.texts[attribute.name()] = attribute.s();
  }
  return node;
}

void store(const Node& node, onnx::NodeProto& to) {
  to.ParseFromString(node.stored);
  to.set_op_type(node.type);
  to.set_name(node.name);
  assign(*to.mutable_input(), node.inputs);
  assign(*to.mutable_output(), node.outputs);
  // The node's own fields replace the stored attributes of their types.
  std::set<std::string> lists{"axes", "kernel_shape", "pads", "perm", "split", "strides"};
  for (int i = to.attribute_size() - 1; i >= 0; --i) {
    const AttributeProto::AttributeType type = to.attribute(i).type();
    if (type == AttributeProto::INTS) lists.insert(to.attribute(i).name());
    if (type == AttributeProto::INT || type == AttributeProto::INTS ||
        type == AttributeProto::FLOAT || type == AttributeProto::STRING)
      to.mutable_attribute()->DeleteSubrange(i, 1);
  }
  const auto add = [&](const std::string& name, AttributeProto::AttributeType type) {
    AttributeProto* attribute = to.add_attribute();
    attribute->set_name(name);
    attribute->set_type(type);
    return attribute;
  };
  for (const auto& [name, values] : node.integers) {
    if (values.size() == 1 && !lists.contains(name)) {
      add(name, AttributeProto::INT)->set_i(values[0]);
    } else {
      assign(*add(name, AttributeProto::INTS)->mutable_ints(), values);
    }
  }
  for (const auto& [name, value] : node.reals) add(name, AttributeProto::FLOAT)->set_f(value);
  for (const auto& [name, text] : node.texts) add(name, AttributeProto::STRING)->set_s(text);
}

TensorInfo info_of(const onnx::ValueInfoProto& value) {
  const auto* const type = std::ranges::find(element_types, value.type().tensor_type().elem_type());
  if (type == element_types.end())
    throw Error("the input {} has a type that gst-npu does not fill", value.name());
  Shape shape;
  for (const auto& side : value.type().tensor_type().shape().dim())
    shape.push_back(side.dim_value() > 0 ? side.dim_value() : -1);
  return TensorInfo::dense(value.name(), static_cast<DataType>(type - element_types.begin()),
                           shape);
}

void add_names_read(const onnx::NodeProto& node, std::set<std::string>& names) {
  names.insert(node.input().begin(), node.input().end());
  for (const AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) add_names_read(inner, names);
  }
}

}  // namespace

int64_t Node::integer(const std::string& key, int64_t otherwise) const {
  const auto found = integers.find(key);
  return found == integers.end() || found->second.empty() ? otherwise
                                                          : std::ranges::max(found->second);
}

bool Node::is_one_of(std::initializer_list<std::string_view> types) const {
  return std::ranges::find(types, type) != types.end();
}

Graph::Graph(const std::string& path, int min_opset, const LayerInfos& layers) {
  const auto model = std::make_shared<onnx::ModelProto>(read_model(path, min_opset, layers));
  file_ = model;
  opset = opset_of(*model);
  onnx::GraphProto& graph = *model->mutable_graph();
  std::set<std::string> names;
  for (const onnx::NodeProto& node : graph.node()) names.insert(node.name());
  for (const onnx::NodeProto& node : graph.node()) {
    if (node.output().empty())
      throw Error("{} is damaged: a {} has no output", path, node.op_type());
    if (node.op_type() == "Constant" && node.attribute_size() == 1 && node.attribute(0).has_t()) {
      (*graph.add_initializer() = node.attribute(0).t()).set_name(node.output(0));
    } else {
      nodes.push_back(node_of(node));
      // A node without a name is named after its output, which may be another node's name.
      while (node.name().empty() && !names.insert(nodes.back().name).second)
        nodes.back().name += '_';
    }
  }
  for (int i = 0; i < graph.initializer_size(); ++i) stored_[graph.initializer(i).name()] = i;

  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (!is_constant(input.name())) inputs.push_back(info_of(input));
  }
  for (const onnx::ValueInfoProto& output : graph.output()) outputs.push_back(output.name());
  for (const auto& entry : model->metadata_props()) metadata[entry.key()] = entry.value();
  if (inputs.empty()) throw Error("{} has no input", path);
}

Shape Graph::shape_of(const std::string& constant) const {
  if (constants.contains(constant)) return constants.at(constant).info.shape;
  const auto& sides = file_->graph().initializer(stored_.at(constant)).dims();
  return {sides.begin(), sides.end()};
}

std::optional<Weights> Graph::weights(const std::string& name) const {
  if (!is_constant(name)) return std::nullopt;
  Weights result{shape_of(name), {}};
  std::string_view bytes;
  if (constants.contains(name)) {
    const Tensor& tensor = constants.at(name);
    if (tensor.info.type != DataType::float32) return std::nullopt;
    bytes = {reinterpret_cast<const char*>(tensor.data), tensor.info.bytes()};
  } else {
    const onnx::TensorProto& tensor = file_->graph().initializer(stored_.at(name));
    if (tensor.data_type() != onnx::TensorProto::FLOAT) return std::nullopt;
    bytes = tensor.has_raw_data()
                ? tensor.raw_data()
                : std::string_view(reinterpret_cast<const char*>(tensor.float_data().data()),
                                   tensor.float_data().size() * sizeof(float));
  }
  result.values.resize(bytes.size() / sizeof(float));
  if (std::ssize(result.values) != TensorInfo{.shape = result.shape}.elements())
    throw Error("the weights {} do not fill their shape", name);
  std::copy_n(bytes.data(), result.values.size() * sizeof(float),
              reinterpret_cast<char*>(result.values.data()));
  return result;
}

Shape Graph::integers(const Node& node, const std::string& attribute, size_t index) const {
  if (node.integers.contains(attribute)) return node.integers.at(attribute);
  if (index >= node.inputs.size() || !constants.contains(node.inputs[index])) return {};
  const Tensor& tensor = constants.at(node.inputs[index]);
  const auto all = [&](const auto* first) { return Shape(first, first + tensor.info.elements()); };
  if (tensor.info.type == DataType::int32) return all(reinterpret_cast<int32_t*>(tensor.data));
  return tensor.info.type == DataType::int64 ? all(reinterpret_cast<int64_t*>(tensor.data))
                                             : Shape();
}

std::string Graph::fresh_name() {
  std::string name;
  do {
    name = "q" + std::to_string(names_given_++) + ".";
  } while (is_constant(name) || producer(name));
  return name;
}

const Node* Graph::producer(const std::string& tensor) const {
  const auto found = std::ranges::find_if(
      nodes, [&](const Node& node) { return std::ranges::count(node.outputs, tensor) > 0; });
  return found == nodes.end() ? nullptr : &*found;
}

void Graph::replace_reads(const std::string& from, const std::string& to) {
  // The arguments may be among the strings that are replaced.
  const std::array names{from, to};
  for (Node& node : nodes) std::ranges::replace(node.inputs, names[0], names[1]);
  std::ranges::replace(outputs, names[0], names[1]);
}

void Graph::rename_tensor(const std::string& from, const std::string& to) {
  const std::array names{from, to};
  for (Node& node : nodes) std::ranges::replace(node.outputs, names[0], names[1]);
  replace_reads(names[0], names[1]);
}

void Graph::prune() {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  for (size_t i = nodes.size(); i-- > 0;) {
    if (std::ranges::any_of(nodes[i].outputs, [&](const std::string& name) {
          return !name.empty() && needed.contains(name) && !constants.contains(name);
        })) {
      onnx::NodeProto whole;
      store(nodes[i], whole);
      add_names_read(whole, needed);
    } else {
      nodes.erase(nodes.begin() + static_cast<ptrdiff_t>(i));
    }
  }
}

std::vector<const Node*> Graph::consumers(const std::string& tensor) const {
  std::vector<const Node*> found;
  for (const Node& node : nodes) {
    if (std::ranges::find(node.inputs, tensor) != node.inputs.end()) found.push_back(&node);
  }
  return found;
}

const Node* Graph::only_consumer(const std::string& tensor) const {
  const std::vector<const Node*> all = consumers(tensor);
  return all.size() == 1 && std::ranges::find(outputs, tensor) == outputs.end() ? all[0] : nullptr;
}

std::set<std::string> Graph::activations() const {
  std::set<std::string> names;
  for (const TensorInfo& input : inputs) names.insert(input.name);
  for (const Node& node : nodes) {
    const bool reads_activation = std::ranges::any_of(
        node.inputs, [&](const std::string& name) { return names.contains(name); });
    if (reads_activation && !node.is_one_of({"Shape", "Size"}))
      names.insert(node.outputs.begin(), node.outputs.end());
  }
  names.erase("");
  return names;
}

bool Graph::is_quantised() const {
  return std::ranges::any_of(nodes, [](const Node& node) {
    return node.type.ends_with("uantizeLinear") || node.type.starts_with("QLinear") ||
           node.type.ends_with("Integer");
  });
}

std::string Graph::bytes() const {
  onnx::ModelProto model;
  const bool has_functions = copy_functions(*file_, model);
  // The vendors' tools refuse new IR versions, so this is the oldest that can hold the model.
  model.set_ir_version(opset > 18 || has_functions ? file_->ir_version() : opset > 14 ? 8 : 7);
  model.set_producer_name("gst-npu");
  for (const auto& [key, value] : metadata) {
    auto* entry = model.add_metadata_props();
    entry->set_key(key);
    entry->set_value(value);
  }
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name(file_->graph().name());
  std::set<std::string> read(outputs.begin(), outputs.end());
  for (const Node& node : nodes) {
    store(node, *graph.add_node());
    add_names_read(*graph.node().rbegin(), read);
  }
  model.add_opset_import()->set_version(opset);
  for (const auto& set : file_->opset_import()) {
    const bool used = has_functions ||
                      std::ranges::count(graph.node(), set.domain(), &onnx::NodeProto::domain) > 0;
    if (used && !set.domain().empty() && set.domain() != "ai.onnx") *model.add_opset_import() = set;
  }
  for (const TensorInfo& input : inputs) store(input, *graph.add_input());
  for (const std::string& name : outputs) {
    if (output_infos.contains(name)) {
      store(output_infos.at(name), *graph.add_output());
      continue;
    }
    const auto& known = file_->graph().output();
    const auto own = std::ranges::find(known, name, &onnx::ValueInfoProto::name);
    (*graph.add_output() = own == known.end() ? onnx::ValueInfoProto() : *own).set_name(name);
  }
  for (const std::string& name : read) {
    if (constants.contains(name)) {
      const Tensor& tensor = constants.at(name);
      onnx::TensorProto& weights = *graph.add_initializer();
      weights.set_name(name);
      weights.set_data_type(element_types.at(static_cast<size_t>(tensor.info.type)));
      assign(*weights.mutable_dims(), tensor.info.shape);
      weights.set_raw_data(tensor.data, tensor.info.bytes());
    } else if (stored_.contains(name)) {
      *graph.add_initializer() = file_->graph().initializer(stored_.at(name));
    }
  }
  return model.SerializeAsString();
}

bool is_onnx(const std::string& path) { return lower(path).ends_with(".onnx"); }

}  // namespace npu
