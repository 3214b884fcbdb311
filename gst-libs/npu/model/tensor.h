// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "npu/base/names.h"

namespace npu {

enum class DataType { float32, float16, uint8, int8, int16, int32, int64 };

inline constexpr Names<DataType, 7> data_type_names{
    {"float32", "float16", "uint8", "int8", "int16", "int32", "int64"}};

int element_bytes(DataType type);

float half_to_float(uint16_t half);
/// Rounds to the nearest, ties to even.
uint16_t float_to_half(float value);

/// A dimension that the model leaves open is negative.
using Shape = std::vector<int64_t>;

/// As in "1x3x?x?".
std::string to_string(const Shape& shape);

/// real = (stored - zero point) * scale. One value serves the whole tensor; several run along
/// `axis`.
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

  static TensorInfo dense(std::string name, DataType type, Shape shape);

  int64_t elements() const;
  /// Padding included.
  size_t bytes() const;
};

struct Tensor {
  TensorInfo info;
  uint8_t* data = nullptr;
  std::shared_ptr<void> owner;  ///< Keeps `data` valid, even after its model is gone.

  /// On the heap, and zeroed.
  static Tensor allocate(TensorInfo info);

  /// One of the `batch` equal parts along the first dimension. It shares this tensor's memory.
  Tensor item(int index, int batch) const;
  /// A copy with no padding.
  Tensor dense_copy() const;
};

/// Names and shapes, for messages.
std::string describe(std::span<const Tensor> tensors);

/// Reads a tensor in place as real numbers, whatever its type, padding and quantisation. It has
/// three dimensions: the tensor's last three, with ones in front if there are fewer.
class TensorReader {
 public:
  /// Throws if a dimension before the last three is not 1.
  explicit TensorReader(const Tensor& tensor);

  const std::array<int, 3>& shape() const { return shape_; }
  /// Height, width, channels seen as channels, height, width.
  TensorReader channels_first() const;

  float operator()(int i, int j, int k) const {
    const uint8_t* at = data_ + i * strides_[0] + j * strides_[1] + k * strides_[2];
    if (!plain_) return decode(at, {i, j, k});
    float value = 0;
    std::memcpy(&value, at, sizeof value);
    return value;
  }

  std::vector<float> values() const;
  /// The rows of a table whose value in `column` is not below `bar`. NaN is not below anything.
  std::vector<int> rows_reaching(int column, float bar) const;

 private:
  float decode(const uint8_t* at, std::array<int, 3> index) const;

  const TensorInfo* info_;
  const uint8_t* data_;
  std::array<int, 3> shape_{1, 1, 1};
  std::array<int64_t, 3> strides_{};
  int quantised_axis_ = 0;
  bool plain_;
};

}  // namespace npu
