// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/tail.h"

#include <algorithm>
#include <cmath>

#include "npu/tensor/reader.h"

namespace npu {
namespace {

/// Calls `apply` with the elements of the step's views at every index. No operation depends on the
/// order of the indices, so the longest dimension is the inner loop.
template <class Apply>
void for_each_index(const Tail::Step& step, std::span<float* const> arrays, const Apply& apply) {
  const Shape& shape = step.shape;
  const size_t inner = std::ranges::max_element(shape) - shape.begin();
  const std::array views{&step.views[0], &step.views[1], &step.views.back()};
  const int64_t count = shape[inner], to_stride = views[0]->strides[inner],
                a_stride = views[1]->strides[inner], b_stride = views[2]->strides[inner];
  const int64_t rows = TensorInfo{.shape = shape}.elements() / count;
  for (int64_t row = 0; row < rows; ++row) {
    std::array<float*, 3> at{};
    for (size_t i = 0; i < at.size(); ++i) at[i] = arrays[views[i]->array] + views[i]->offset;
    int64_t rest = row;
    for (size_t dimension = shape.size(); dimension-- > 0;) {
      if (dimension == inner) continue;
      for (size_t i = 0; i < at.size(); ++i)
        at[i] += rest % shape[dimension] * views[i]->strides[dimension];
      rest /= shape[dimension];
    }
    for (int64_t i = 0; i < count; ++i)
      at[0][i * to_stride] = apply(at[0][i * to_stride], at[1][i * a_stride], at[2][i * b_stride]);
  }
}

void run_step(const Tail::Step& step, std::span<float* const> arrays) {
  const auto each = [&](const auto& apply) { for_each_index(step, arrays, apply); };
  switch (step.operation) {
    using enum Tail::Operation;
    case copy: return each([](float, float a, float) { return a; });
    case sigmoid: return each([](float, float a, float) { return 1 / (1 + std::exp(-a)); });
    case exp: return each([](float, float a, float) { return std::exp(a); });
    case sqrt: return each([](float, float a, float) { return std::sqrt(a); });
    case tanh: return each([](float, float a, float) { return std::tanh(a); });
    case sum: return each([](float own, float a, float) { return own + a; });
    case max: return each([](float own, float a, float) { return std::max(own, a); });
    case add: return each([](float, float a, float b) { return a + b; });
    case sub: return each([](float, float a, float b) { return a - b; });
    case mul: return each([](float, float a, float b) { return a * b; });
    case div: return each([](float, float a, float b) { return a / b; });
    case pow: return each([](float, float a, float b) { return std::pow(a, b); });
  }
}

/// Compilers add suffixes to the names of outputs, and add or drop dimensions of size 1.
const Tensor& source_of(const Tail::Array& array, const std::vector<Tensor>& from_npu) {
  const auto without_ones = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  for (const Tensor& tensor : from_npu) {
    if ((tensor.info.name + '_').starts_with(array.input + '_') &&
        without_ones(tensor.info.shape) == without_ones(array.shape))
      return tensor;
  }
  throw Error(
      ErrorKind::format,
      "the card's tail needs {} {}, but the model gives {}. They must come from one compile.",
      array.input, to_string(array.shape), describe(from_npu));
}

}  // namespace

std::vector<Tensor> Tail::run(const std::vector<Tensor>& from_npu) const {
  std::vector<float*> starts;
  std::vector<std::shared_ptr<std::vector<float>>> storage;
  std::vector<Tensor> outputs;
  for (const Array& array : arrays) {
    const auto values = storage.emplace_back(std::make_shared<std::vector<float>>(
        array.input.empty() ? array.values : real_values(source_of(array, from_npu))));
    values->resize(TensorInfo{.shape = array.shape}.elements());
    starts.push_back(values->data());
    if (array.output.empty()) continue;
    outputs.push_back({TensorInfo::dense(array.output, DataType::float32, array.shape),
                       reinterpret_cast<uint8_t*>(values->data()), values});
  }
  for (const Step& step : steps) run_step(step, starts);
  return outputs;
}

}  // namespace npu
