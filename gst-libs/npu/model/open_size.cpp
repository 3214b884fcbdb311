// SPDX-License-Identifier: LGPL-2.1-or-later
// This edits the file's protobuf fields directly, because a board build has no libonnx.
#include "npu/model/open_size.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "npu/base/file.h"
#include "npu/image/image.h"

namespace npu {
namespace {

using Encoded = std::string_view;

// The numbers of the fields in onnx.proto.
enum ModelField { model_graph = 7 };
enum GraphField { graph_node = 1, graph_weight = 5, graph_input = 11, graph_output, graph_shape };
enum NodeField { node_input = 1, node_output, node_type = 4, node_attribute };
enum AttributeField {
  attribute_name = 1,
  attribute_tensor = 5,
  attribute_ints = 8,
  attribute_kind = 20
};
enum TensorField {
  tensor_side = 1,
  tensor_type,
  tensor_floats = 4,
  tensor_ints = 7,
  tensor_name,
  tensor_raw
};
enum ValueField { value_name = 1, value_type };
enum TypeField { type_tensor = 1 };
enum TensorTypeField { tensor_type_shape = 2 };
enum ShapeField { shape_side = 1 };
enum SideField { side_length = 1, side_symbol };
// TensorProto::DataType and AttributeProto::AttributeType.
constexpr int onnx_float = 1, onnx_int64 = 7, tensor_attribute = 4;

/// Calls `visit` with the number of each field, its contents if it has a length, and all its bytes.
template <class Visit>
void for_each_field(Encoded message, const Visit& visit) {
  protozero::pbf_reader reader(message.data(), message.size());
  for (size_t start = 0; reader.next(); start = message.size() - reader.length()) {
    const auto number = static_cast<int>(reader.tag());
    protozero::data_view contents;
    if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      contents = reader.get_view();
    } else {
      reader.skip();
    }
    visit(number, Encoded(contents.data(), contents.size()),
          message.substr(start, message.size() - reader.length() - start));
  }
}

std::vector<Encoded> fields_in(Encoded message, int wanted) {
  std::vector<Encoded> found;
  for_each_field(message, [&](int number, Encoded contents, Encoded /*whole*/) {
    if (number == wanted) found.push_back(contents);
  });
  return found;
}

/// Follows a path of nested fields. Empty if one is missing.
Encoded field_at(Encoded message, std::initializer_list<int> path) {
  for (const int number : path) {
    const std::vector<Encoded> found = fields_in(message, number);
    message = found.empty() ? Encoded() : found[0];
  }
  return message;
}

/// The values of a repeated integer field, packed or not.
std::vector<double> integers_in(Encoded message, int number) {
  std::vector<double> values;
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next(number);) {
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      values.push_back(static_cast<double>(reader.get_int64()));
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      for (const int64_t value : reader.get_packed_int64())
        values.push_back(static_cast<double>(value));
    } else {
      reader.skip();
    }
  }
  return values;
}

std::string encoded_field(int number, Encoded contents) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, contents.data(), contents.size());
  return field;
}

std::string encoded_field(int number, int value) {
  std::string field;
  protozero::pbf_writer(field).add_int64(number, value);
  return field;
}

/// Returns the message with the field at the end of `path` replaced, or else removed.
std::string with_field(Encoded message, std::span<const int> path, std::optional<Encoded> value) {
  std::string result;
  for_each_field(message, [&](int number, Encoded contents, Encoded whole) {
    if (number != path[0]) {
      result += whole;
    } else if (path.size() > 1) {
      result += encoded_field(number, with_field(contents, path.subspan(1), value));
    } else if (value) {
      result += encoded_field(number, *value);
    }
  });
  return result;
}

template <class Number>
std::vector<double> numbers_in(Encoded raw) {
  std::vector<Number> values(raw.size() / sizeof(Number));
  std::copy_n(raw.data(), values.size() * sizeof(Number), reinterpret_cast<char*>(values.data()));
  return {values.begin(), values.end()};
}

/// The values of a tensor that is small enough to be a shape. Otherwise it returns none.
std::vector<double> small_tensor_values(Encoded tensor) {
  const std::vector<double> type = integers_in(tensor, tensor_type);
  const Encoded raw = field_at(tensor, {tensor_raw});
  if (tensor.size() > 1024 || type.empty()) return {};
  if (type[0] == onnx_float)
    return numbers_in<float>(raw.empty() ? field_at(tensor, {tensor_floats}) : raw);
  if (type[0] != onnx_int64) return {};
  return raw.empty() ? integers_in(tensor, tensor_ints) : numbers_in<int64_t>(raw);
}

std::string scales_node(Encoded output, float scale) {
  const std::array scales{1.F, 1.F, scale, scale};
  const std::string tensor =
      encoded_field(tensor_side, 4) + encoded_field(tensor_type, onnx_float) +
      encoded_field(tensor_raw, {reinterpret_cast<const char*>(scales.data()), sizeof scales});
  return encoded_field(node_output, output) + encoded_field(node_type, "Constant") +
         encoded_field(node_attribute, encoded_field(attribute_name, "value") +
                                           encoded_field(attribute_tensor, tensor) +
                                           encoded_field(attribute_kind, tensor_attribute));
}

/// Goes through the nodes in order, and follows how much smaller than the input each tensor is.
class ResizeRewriter {
 public:
  ResizeRewriter(Encoded input, Size exported) : exported_(exported) { strides_[input] = 1; }

  void add_weight(Encoded tensor) {
    constants_[field_at(tensor, {tensor_name})] = small_tensor_values(tensor);
  }

  /// Returns the graph's fields that replace the node's.
  std::string rewrite(Encoded node) {
    const Encoded type = field_at(node, {node_type}), output = field_at(node, {node_output});
    const std::vector<Encoded> inputs = fields_in(node, node_input);
    if (type == "Constant")
      constants_[output] = small_tensor_values(field_at(node, {node_attribute, attribute_tensor}));
    // An export may put the fixed sides after the batch and the channels of an open shape.
    if ((type == "Cast" || type == "Concat") && !inputs.empty())
      constants_[output] = constants_[inputs.back()];

    const auto source =
        std::ranges::find_if(inputs, [&](Encoded name) { return strides_.contains(name); });
    if (source == inputs.end()) return encoded_field(graph_node, node);
    const bool has_sizes = type == "Resize" && inputs.size() == 4 && !inputs[3].empty();
    const double stride = strides_[*source];
    const double scale = has_sizes ? scale_to(constants_[inputs[3]], stride) : scale_of(node);
    for (const Encoded name : fields_in(node, node_output)) {
      if (scale > 0) strides_[name] = stride / scale;
    }
    if (!has_sizes || scale == 0) return encoded_field(graph_node, node);

    const std::string scales = std::string(output) + ".scales";
    return encoded_field(graph_node, scales_node(scales, static_cast<float>(scale))) +
           encoded_field(graph_node,
                         encoded_field(node_input, inputs[0]) +
                             encoded_field(node_input, inputs[1]) +
                             encoded_field(node_input, scales) +
                             with_field(node, std::array<int, 1>{node_input}, std::nullopt));
  }

 private:
  /// The whole factor that brings a tensor of that stride to `sizes`, or 0 if there is none.
  double scale_to(const std::vector<double>& sizes, double stride) const {
    if (sizes.size() < 2) return 0;
    const double down = sizes.end()[-2] * stride / exported_.height;
    const double across = sizes.back() * stride / exported_.width;
    return down == across && down == std::round(down) && down <= max_side ? down : 0;
  }

  /// How many times higher a node's output is than its input, or 0 if that is not known.
  double scale_of(Encoded node) {
    const Encoded type = field_at(node, {node_type});
    const std::vector<Encoded> inputs = fields_in(node, node_input);
    if (type == "Resize" || type == "Upsample") {
      const std::vector<double>& scales =
          constants_[inputs[std::min<size_t>(inputs.size(), 3) - 1]];
      return scales.size() == 4 ? scales[2] : 0;
    }
    if (type == "Slice" && inputs.size() == 5) {
      const std::vector<double>&axes = constants_[inputs[3]], &steps = constants_[inputs[4]];
      const auto rows = static_cast<size_t>(std::ranges::find(axes, 2) - axes.begin());
      return rows < axes.size() && rows < steps.size() ? 1 / steps[rows] : 1;
    }
    for (const Encoded attribute : fields_in(node, node_attribute)) {
      const std::vector<double> steps = integers_in(attribute, attribute_ints);
      if (field_at(attribute, {attribute_name}) == "strides" && !steps.empty())
        return type == "ConvTranspose" ? steps[0] : 1 / steps[0];
    }
    return 1;
  }

  Size exported_;
  std::map<Encoded, std::vector<double>> constants_;
  std::map<Encoded, double> strides_;
};

constexpr std::array<int, 3> path_to_shape{value_type, type_tensor, tensor_type_shape};

/// Returns the input with open sides, and the sides that it had.
std::optional<OpenedModel> open_sides(Encoded value, const InputSpec& input) {
  const std::vector<Encoded> sides =
      fields_in(field_at(value, {value_type, type_tensor, tensor_type_shape}), shape_side);
  if (sides.size() != 4) return std::nullopt;
  const auto length = [&](size_t axis) {
    const std::vector<double> given = integers_in(sides[axis], side_length);
    return given.empty() || given[0] < 0 || given[0] > max_side ? 0 : static_cast<int>(given[0]);
  };
  const size_t rows = input.layout != Layout::nhwc && length(1) == input.channels() ? 2 : 1;
  const Size exported{length(rows + 1), length(rows)};
  if (exported.empty()) return std::nullopt;
  std::string shape;
  for (size_t axis = 0; axis < sides.size(); ++axis) {
    const std::string symbol = encoded_field(side_symbol, axis == rows ? "height" : "width");
    shape += encoded_field(shape_side, axis == rows || axis == rows + 1 ? symbol : sides[axis]);
  }
  return OpenedModel{with_field(value, path_to_shape, shape), exported};
}

}  // namespace

std::optional<OpenedModel> open_input_size(const std::string& path, const InputSpec& input) try {
  if (!lower(path).ends_with(".onnx")) return std::nullopt;
  const FileBytes file(path);
  const Encoded graph = field_at(file.text(), {model_graph});
  const std::vector<Encoded> weights = fields_in(graph, graph_weight);
  // Older exports list their weights as inputs too.
  std::vector<Encoded> inputs = fields_in(graph, graph_input);
  std::erase_if(inputs, [&](Encoded value) {
    return std::ranges::count(weights, field_at(value, {value_name}),
                              [](Encoded tensor) { return field_at(tensor, {tensor_name}); }) > 0;
  });
  const auto opened = inputs.size() == 1 ? open_sides(inputs[0], input) : std::nullopt;
  if (!opened) return std::nullopt;

  ResizeRewriter rewriter(field_at(inputs[0], {value_name}), opened->exported);
  for (const Encoded tensor : weights) rewriter.add_weight(tensor);
  std::string rewritten;
  for_each_field(graph, [&](int number, Encoded contents, Encoded whole) {
    if (number == graph_node) {
      rewritten += rewriter.rewrite(contents);
    } else if (number == graph_output) {
      rewritten += encoded_field(number, with_field(contents, path_to_shape, std::nullopt));
    } else if (number == graph_input && contents.data() == inputs[0].data()) {
      rewritten += encoded_field(number, opened->bytes);
    } else if (number != graph_shape) {
      rewritten += whole;
    }
  });
  return OpenedModel{with_field(file.text(), std::array<int, 1>{model_graph}, rewritten),
                     opened->exported};
} catch (const protozero::exception&) {
  return std::nullopt;  // The runtime will say what is wrong with the file.
}

}  // namespace npu
