// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstring>
#include <limits>
#include <optional>

#include "npu/image/geometry.h"
#include "npu/tensor/tensor.h"

namespace npu {

/// Reads a tensor in place as real numbers, whatever its type, padding and quantisation. The reader
/// has three dimensions. Dimensions of size 1 are ignored, because chips add and drop them freely.
class TensorReader {
 public:
  using Sides = std::array<int, 3>;
  struct Range {
    int first = 0, end = std::numeric_limits<int>::max();
  };
  struct Cell {
    int row, column;
    float value;
  };

  /// Uses the dimensions that are not 1, padded with 1s in front. Throws if there are more than
  /// three.
  explicit TensorReader(const Tensor& tensor);
  /// Returns a reader if the tensor's shape equals `sides`, ignoring dimensions of size 1.
  static std::optional<TensorReader> shaped(const Tensor& tensor, Sides sides);

  const Sides& shape() const { return shape_; }
  /// Views height x width x channels as channels x height x width.
  TensorReader channels_first() const { return reordered({2, 0, 1}); }
  TensorReader channels_last() const { return reordered({1, 2, 0}); }
  /// Returns a channels-first view. The layout is guessed: height and width are the dimensions
  /// whose proportions are closest to those of `input`.
  TensorReader as_map_of(Size input) const;
  bool in_stored_order() const {
    return dimensions_[0] <= std::max(dimensions_[1], dimensions_[2]);
  }
  /// Whether the values are plain integers, not quantised real numbers.
  bool holds_integers() const {
    return info_->type != DataType::float32 && info_->type != DataType::float16 &&
           info_->quantisation.scales.empty();
  }
  /// Returns null unless the tensor is one plane of contiguous, unquantised float32.
  const float* dense_floats() const {
    const bool dense = plain_ && shape_[0] == 1 && strides_[2] == sizeof(float) &&
                       strides_[1] == shape_[2] * strides_[2];
    return dense ? reinterpret_cast<const float*>(data_) : nullptr;
  }
  const uint8_t* data() const { return data_; }
  /// Returns a view with the last two dimensions exchanged.
  TensorReader transposed() const { return reordered({0, 2, 1}); }

  float operator()(int i, int j, int k) const {
    if (!plain_) return decode({i, j, k});
    float value = 0;
    std::memcpy(&value, data_ + i * strides_[0] + j * strides_[1] + k * strides_[2], sizeof value);
    return value;
  }

  /// The first `count` values of a row.
  template <int count>
  std::array<float, count> row(int i, int j) const {
    std::array<float, count> values;
    if (plain_ && strides_[2] == sizeof(float)) {
      std::memcpy(values.data(), data_ + i * strides_[0] + j * strides_[1], sizeof values);
    } else {
      for (int k = 0; k < count; ++k) values[k] = (*this)(i, j, k);
    }
    return values;
  }

  /// Reads a whole row, much faster than value by value.
  void read_row(int i, int j, float* out) const;
  std::vector<float> values() const;
  /// The cells of one plane whose value is not below `threshold`, in any order. Cells that hold NaN
  /// are included.
  std::vector<Cell> cells_at_least(float threshold, int plane, Range rows, Range columns) const;
  std::vector<Cell> cells_at_least(float threshold, int plane = 0) const {
    return cells_at_least(threshold, plane, {}, {});
  }

 private:
  TensorReader(const Tensor& tensor, Sides dimensions);
  TensorReader reordered(Sides order) const;
  [[gnu::pure]] float decode(Sides index) const;

  const TensorInfo* info_;
  const uint8_t* data_;
  Sides dimensions_;  ///< The tensor's dimension for each of the three; -1 for none.
  Sides shape_{1, 1, 1};
  std::array<int64_t, 3> strides_{};
  bool plain_;
};

/// All values of a tensor of any rank, in row-major order.
std::vector<float> real_values(const Tensor& tensor);

}  // namespace npu
