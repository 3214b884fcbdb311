// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/runtime/runtime.h"

namespace npu {

/// The last layers of a compiled model, which the host computes in float32 from the NPU's outputs.
/// All shapes are fixed, so every layer has been reduced to loops over strided views, and a board
/// needs no second runtime. docs/chips.md describes the file.
struct Tail {
  static constexpr int version = 1;

  /// `sum` and `max` combine their operand with the value that the destination already has.
  enum class Operation { copy, sigmoid, exp, sqrt, tanh, sum, max, add, sub, mul, div, pow };
  static constexpr EnumNames<Operation, 12> operation_names{
      {"copy", "sigmoid", "exp", "sqrt", "tanh", "sum", "max", "add", "sub", "mul", "div", "pow"}};

  /// A dense array that starts as zeros, unless it is an input or has values.
  struct Array {
    Shape shape;
    std::string input;   ///< The NPU's output that fills it, if any.
    std::string output;  ///< Its name as an output of the whole model, if it is one.
    std::vector<float> values;
  };

  /// The offset and the strides count elements.
  struct View {
    size_t array = 0;
    int64_t offset = 0;
    Shape strides;
  };

  /// Applies the operation at every index of `shape`. The first view is the destination.
  struct Step {
    Operation operation;
    Shape shape;
    std::vector<View> views;
  };

  std::vector<Array> arrays;
  std::vector<Step> steps;

  /// Throws if the file is damaged, or if any step would leave its arrays.
  static Tail read(const std::string& path);
  std::string text() const;

  std::vector<Tensor> run(const std::vector<Tensor>& from_npu) const;
};

}  // namespace npu
