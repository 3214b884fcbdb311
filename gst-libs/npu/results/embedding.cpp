// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/results/embedding.h"

#include <cmath>
#include <numeric>

namespace npu {

float similarity(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.F);
}

float normalise(std::span<float> values) {
  const float length = std::sqrt(similarity(values, values));
  for (float& value : values) value /= length > 0 ? length : 1;
  return length;
}

}  // namespace npu
