// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/tensor/reader.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

template <class T>
T load(const uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

TensorReader::Sides dimensions_past_one(const TensorInfo& info) {
  TensorReader::Sides dimensions{-1, -1, -1};
  int free = 3;
  for (int i = static_cast<int>(info.shape.size()); i-- > 0;) {
    if (info.shape[i] == 1) continue;
    if (free == 0) {
      throw Error("the output {} is {}, but this decoder reads at most three dimensions", info.name,
                  to_string(info.shape));
    }
    dimensions[--free] = i;
  }
  return dimensions;
}

}  // namespace

TensorReader::TensorReader(const Tensor& tensor)
    : TensorReader(tensor, dimensions_past_one(tensor.info)) {}

TensorReader::TensorReader(const Tensor& tensor, Sides dimensions)
    : info_(&tensor.info),
      data_(tensor.data),
      dimensions_(dimensions),
      plain_(info_->type == DataType::float32 && info_->quantisation.scales.empty() &&
             info_->block == 0) {
  for (size_t i = 0; i < 3; ++i) {
    if (dimensions[i] < 0) continue;
    shape_[i] = static_cast<int>(info_->shape[dimensions[i]]);
    strides_[i] = info_->strides[dimensions[i]];
  }
}

std::optional<TensorReader> TensorReader::shaped(const Tensor& tensor, Sides sides) {
  const Shape& shape = tensor.info.shape;
  Sides dimensions{-1, -1, -1};
  auto next = shape.begin();
  const auto past_one = [](int64_t side) { return side != 1; };
  for (size_t i = 0; i < 3; ++i) {
    if (sides[i] == 1) continue;
    next = std::find_if(next, shape.end(), past_one);
    if (next == shape.end() || *next != sides[i]) return std::nullopt;
    dimensions[i] = static_cast<int>(next++ - shape.begin());
  }
  if (std::any_of(next, shape.end(), past_one)) return std::nullopt;
  return TensorReader(tensor, dimensions);
}

TensorReader TensorReader::reordered(Sides order) const {
  TensorReader result = *this;
  for (size_t i = 0; i < 3; ++i) {
    result.dimensions_[i] = dimensions_[order[i]];
    result.shape_[i] = shape_[order[i]];
    result.strides_[i] = strides_[order[i]];
  }
  return result;
}

std::vector<float> TensorReader::values() const {
  std::vector<float> all(info_->elements());
  float* next = all.data();
  for (int i = 0; i < shape_[0]; ++i) {
    for (int j = 0; j < shape_[1]; ++j, next += shape_[2]) read_row(i, j, next);
  }
  return all;
}

void TensorReader::read_row(int i, int j, float* out) const {
  const Quantisation& by = info_->quantisation;
  const int count = shape_[2];
  if (info_->block != 0 || by.scales.size() > 1 || by.zero_points.size() > 1 ||
      info_->type == DataType::float16) {
    for (int k = 0; k < count; ++k) out[k] = decode({i, j, k});
    return;
  }
  const auto convert = [&, zero = by.zero_point(0), scale = by.scale(0),
                        step = strides_[2]]<class T>(T) {
    const uint8_t* at = data_ + i * strides_[0] + j * strides_[1];
    for (int k = 0; k < count; ++k)
      out[k] = (static_cast<float>(load<T>(at + k * step)) - zero) * scale;
  };
  switch (info_->type) {
    case DataType::uint8: convert(uint8_t{}); break;
    case DataType::int8: convert(int8_t{}); break;
    case DataType::int16: convert(int16_t{}); break;
    case DataType::int32: convert(int32_t{}); break;
    case DataType::int64: convert(int64_t{}); break;
    default: convert(float{});
  }
}

TensorReader TensorReader::as_map_of(Size input) const {
  const auto distortion = [&](const TensorReader& map) {
    return std::abs(std::log(1.0 * map.shape_[2] * input.height / map.shape_[1] / input.width));
  };
  return distortion(channels_first()) < distortion(*this) ? channels_first() : *this;
}

std::vector<float> real_values(const Tensor& tensor) {
  if (tensor.info.type == DataType::float32 && tensor.info.quantisation.scales.empty()) {
    std::vector<float> values(tensor.info.elements());
    const bool dense =
        tensor.info.bytes() == values.size() * sizeof(float) && tensor.info.block == 0;
    std::copy_n(reinterpret_cast<const float*>((dense ? tensor : tensor.dense_copy()).data),
                values.size(), values.begin());
    return values;
  }
  // Reshape to three dimensions: those before the quantised axis, that axis, and those after it.
  Tensor flat = tensor.dense_copy();
  const Quantisation& quantisation = tensor.info.quantisation;
  Shape sides{1, 1, 1};
  for (int i = 0; i < std::ssize(tensor.info.shape); ++i) {
    sides[1 + std::clamp(i - quantisation.axis, -1, 1)] *= tensor.info.shape[i];
  }
  flat.info = TensorInfo::dense("", flat.info.type, sides);
  flat.info.quantisation = {quantisation.scales, quantisation.zero_points, 1};
  return TensorReader(flat).values();
}

float TensorReader::decode(Sides index) const {
  const uint8_t* at = data_;
  size_t along = 0;
  for (size_t i = 0; i < 3; ++i) {
    if (dimensions_[i] < 0) continue;
    at += info_->offset(dimensions_[i], index[i]);
    if (dimensions_[i] == info_->quantisation.axis) along = index[i];
  }
  float stored = 0;
  switch (info_->type) {
    case DataType::float32: stored = load<float>(at); break;
    case DataType::float16: stored = half_to_float(load<uint16_t>(at)); break;
    case DataType::uint8: stored = load<uint8_t>(at); break;
    case DataType::int8: stored = load<int8_t>(at); break;
    case DataType::int16: stored = load<int16_t>(at); break;
    case DataType::int32: stored = static_cast<float>(load<int32_t>(at)); break;
    case DataType::int64: stored = static_cast<float>(load<int64_t>(at)); break;
  }
  return (stored - info_->quantisation.zero_point(along)) * info_->quantisation.scale(along);
}

}  // namespace npu
