// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <cstring>
#include <limits>
#include <optional>

#include "npu/image/geometry.h"
#include "npu/tensor/tensor.h"

namespace npu {

/// Reads a tensor in place as real numbers, whatever its type, padding and quantisation. It has
/// three dimensions. Chips add and drop dimensions of 1 as they please, so those do not count.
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

  /// The dimensions that are not 1, with ones in front. Throws if there are more than three.
  explicit TensorReader(const Tensor& tensor);
  /// If the tensor has those sides, ones apart.
  static std::optional<TensorReader> shaped(const Tensor& tensor, Sides sides);

  const Sides& shape() const { return shape_; }
  /// Height, width, channels seen as channels, height, width.
  TensorReader channels_first() const { return reordered({2, 0, 1}); }
  TensorReader channels_last() const { return reordered({1, 2, 0}); }
  /// Channels first, taking for height and width the sides that are most nearly in those
  /// proportions.
  TensorReader as_map_of(Size input) const;
  bool in_stored_order() const {
    return dimensions_[0] <= std::max(dimensions_[1], dimensions_[2]);
  }
  /// Whether its values are whole numbers in their own right, and not quantised ones.
  bool holds_integers() const {
    return info_->type != DataType::float32 && info_->type != DataType::float16 &&
           info_->quantisation.scales.empty();
  }
  /// Null unless it is one plane of plain floats, with nothing between them.
  const float* dense_floats() const {
    const bool dense = plain_ && shape_[0] == 1 && strides_[2] == sizeof(float) &&
                       strides_[1] == shape_[2] * strides_[2];
    return dense ? reinterpret_cast<const float*>(data_) : nullptr;
  }
  const uint8_t* data() const { return data_; }
  /// With the last two dimensions exchanged.
  TensorReader transposed() const { return reordered({0, 2, 1}); }

  float operator()(int i, int j, int k) const {
    if (!plain_) return decode({i, j, k});
    float value = 0;
    std::memcpy(&value, data_ + i * strides_[0] + j * strides_[1] + k * strides_[2], sizeof value);
    return value;
  }

  /// The first values of a row.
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

  std::vector<float> values() const;
  /// The cells of one plane whose value is not below `threshold`, in no set order. NaN is not below
  /// anything.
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
  Sides dimensions_;  ///< Which of the tensor's each is; -1 for none.
  Sides shape_{1, 1, 1};
  std::array<int64_t, 3> strides_{};
  bool plain_;
};

/// All of a tensor of any rank, in order.
std::vector<float> real_values(const Tensor& tensor);

}  // namespace npu
