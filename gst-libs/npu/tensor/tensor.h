// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "npu/base/enum_names.h"

namespace npu {

enum class DataType { float32, float16, uint8, int8, int16, int32, int64 };

inline constexpr EnumNames<DataType, 7> data_type_names{
    {"float32", "float16", "uint8", "int8", "int16", "int32", "int64"}};

int element_bytes(DataType type);

float half_to_float(uint16_t half);
/// Rounds to the nearest, ties to even.
uint16_t float_to_half(float value);

/// A dimension that the model leaves open is negative.
using Shape = std::vector<int64_t>;

/// Formats a shape as "1x3x?x?".
std::string to_string(const Shape& shape);

/// real = (stored - zero point) * scale. There is one scale and zero point for the whole tensor, or
/// one for each index along `axis`.
struct Quantisation {
  std::vector<float> scales;  ///< Empty if the tensor is not quantised.
  std::vector<int32_t> zero_points;
  int axis = 0;

  float scale(size_t index) const;
  float zero_point(size_t index) const;
};

struct TensorInfo {
  std::string name;
  DataType type = DataType::float32;
  Shape shape;
  /// Bytes per step along each dimension; they exceed the dense ones where a device pads. Empty
  /// while a dimension is open.
  std::vector<int64_t> strides;
  Quantisation quantisation;
  /// If not 0, dimension 1 is stored in blocks of this many, `block_stride` bytes apart.
  int block = 0;
  int64_t block_stride = 0;

  static TensorInfo dense(std::string name, DataType type, Shape shape);
  /// A tensor of `shape` that is stored at the origin of a larger dense tensor of the shape
  /// `stored`.
  static TensorInfo padded(std::string name, DataType type, Shape shape, const Shape& stored);
  /// Bytes from the start of a dimension to that index of it.
  int64_t offset(size_t dimension, int64_t index) const {
    if (block == 0 || dimension != 1) return index * strides[dimension];
    return index / block * block_stride + index % block * strides[1];
  }

  int64_t elements() const;
  /// The size in bytes, including padding.
  size_t bytes() const;
};

struct Tensor {
  TensorInfo info;
  uint8_t* data = nullptr;
  std::shared_ptr<void> owner;  ///< Keeps `data` valid, even after its model is gone.

  /// Allocates a zeroed tensor on the heap.
  static Tensor allocate(TensorInfo info);

  /// One of the `batch` equal parts along the first dimension. It shares this tensor's memory.
  Tensor item(int index, int batch) const;
  /// A copy with no padding.
  Tensor dense_copy() const;
  /// The inverse of dense_copy(). Throws unless `dense` has this tensor's type and shape.
  void fill_from(const Tensor& dense) const;
};

/// Lists the tensors' names and shapes, for error messages.
std::string describe(std::span<const Tensor> tensors);

}  // namespace npu
