// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/tensor/tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "npu/image/memory.h"

namespace npu {
namespace {

/// Calls `visit` with each stretch of adjacent elements, in order.
template <class Visit>
void each_run(const TensorInfo& info, size_t dimension, uint8_t* data, const Visit& visit) {
  const int size = element_bytes(info.type);
  if (dimension == info.shape.size()) return visit(data, size);
  if (dimension + 1 == info.shape.size() && info.strides[dimension] == size &&
      (info.block == 0 || dimension != 1)) {
    return visit(data, size * info.shape[dimension]);
  }
  for (int64_t i = 0; i < info.shape[dimension]; ++i)
    each_run(info, dimension + 1, data + info.offset(dimension, i), visit);
}

}  // namespace

int element_bytes(DataType type) {
  constexpr std::array sizes{4, 2, 1, 1, 2, 4, 8};
  return sizes.at(static_cast<size_t>(type));
}

float half_to_float(uint16_t half) {
  const uint32_t sign = (half & 0x8000U) << 16;
  const uint32_t rest = (half & 0x7FFFU) << 13;
  if ((half & 0x7C00) == 0x7C00) return std::bit_cast<float>(sign | 0x7F800000 | rest);
  // The exponents' biases differ by 112. Multiplying also normalises subnormal halves.
  return std::bit_cast<float>(sign | rest) * 0x1p112F;
}

uint16_t float_to_half(float value) {
  const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::abs(value);
  if (std::isnan(value)) return 0x7E00;
  if (size >= 65520) return sign | 0x7C00;
  // Count units in the last place. A count that rounds up to 2048 carries into the exponent.
  const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
  const auto units = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<uint16_t>(sign | (((exponent + 14) << 10) + units));
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> sides;
  for (const int64_t side : shape) sides.push_back(side < 0 ? "?" : std::to_string(side));
  return shape.empty() ? "scalar" : join(sides, "x");
}

float Quantisation::scale(size_t index) const {
  return scales.empty() ? 1 : scales[std::min(index, scales.size() - 1)];
}

float Quantisation::zero_point(size_t index) const {
  if (zero_points.empty()) return 0;
  return static_cast<float>(zero_points[std::min(index, zero_points.size() - 1)]);
}

TensorInfo TensorInfo::dense(std::string name, DataType type, Shape shape) {
  TensorInfo info{std::move(name), type, std::move(shape), {}, {}};
  if (std::ranges::any_of(info.shape, [](int64_t side) { return side < 0; })) return info;
  info.strides.resize(info.shape.size());
  int64_t stride = element_bytes(type);
  for (size_t i = info.shape.size(); i-- > 0; stride *= info.shape[i]) info.strides[i] = stride;
  return info;
}

TensorInfo TensorInfo::padded(std::string name, DataType type, Shape shape, const Shape& stored) {
  if (!std::ranges::equal(shape, stored, std::less_equal())) {
    throw Error("the runtime says that {} is {}, but stores it as {}", name, to_string(shape),
                to_string(stored));
  }
  TensorInfo info = dense(std::move(name), type, stored);
  info.shape = std::move(shape);
  return info;
}

int64_t TensorInfo::elements() const {
  int64_t count = 1;
  for (const int64_t side : shape) count *= side;
  return count;
}

size_t TensorInfo::bytes() const {
  return shape.empty() ? element_bytes(type) : static_cast<size_t>(shape[0] * strides[0]);
}

Tensor Tensor::allocate(TensorInfo info) {
  const auto memory = std::make_shared<Memory>(info.bytes());
  std::memset(memory->data(), 0, memory->size());
  return {std::move(info), memory->data(), memory};
}

Tensor Tensor::item(int index, int batch) const {
  if (batch == 1) return *this;
  if (info.shape.empty() || info.shape[0] % batch != 0) {
    throw Error("the output {} is {}, which does not divide into a batch of {}. Set batch-size=1.",
                info.name, to_string(info.shape), batch);
  }
  Tensor part = *this;
  part.info.shape[0] /= batch;
  part.data += index * part.info.bytes();
  return part;
}

Tensor Tensor::dense_copy() const {
  Tensor copy = allocate(TensorInfo::dense(info.name, info.type, info.shape));
  copy.info.quantisation = info.quantisation;
  uint8_t* to = copy.data;
  each_run(info, 0, data,
           [&](const uint8_t* run, int64_t bytes) { to = std::copy_n(run, bytes, to); });
  return copy;
}

void Tensor::fill_from(const Tensor& dense) const {
  if (dense.info.type != info.type || dense.info.shape != info.shape) {
    throw Error("{} is {} {}, not {} {}", info.name, data_type_names.of(info.type),
                to_string(info.shape), data_type_names.of(dense.info.type),
                to_string(dense.info.shape));
  }
  const uint8_t* from = dense.data;
  each_run(info, 0, data, [&](uint8_t* run, int64_t bytes) {
    std::copy_n(std::exchange(from, from + bytes), bytes, run);
  });
}

std::string describe(std::span<const Tensor> tensors) {
  std::vector<std::string> parts;
  for (const Tensor& tensor : tensors) {
    parts.push_back(tensor.info.name + " " + to_string(tensor.info.shape));
  }
  return join(parts);
}

}  // namespace npu
