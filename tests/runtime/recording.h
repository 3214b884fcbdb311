// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "npu/tensor/tensor.h"

// Stand-ins for the face models that take no time, so that all around them can be timed.
namespace npu {

/// RetinaFace's boxes, scores and landmarks at 640x640, for four faces that are turned 12 degrees
/// and whose aligned crops span 200 pixels of a 1080p frame. Nine anchors see each, as a real
/// network's do.
inline std::vector<Tensor> four_faces() {
  std::vector<Tensor> tensors;
  for (const int columns : {4, 2, 10}) {
    tensors.push_back(
        Tensor::allocate(TensorInfo::dense("output", DataType::float32, {1, 16800, columns})));
  }
  const auto row_of = [&](size_t tensor, int row) {
    return reinterpret_cast<float*>(tensors[tensor].data + row * tensors[tensor].info.strides[1]);
  };
  constexpr std::array<float, 10> face{-17.7F, -4.3F,  17.5F, -4.5F, 0,
                                       15.7F,  -14.5F, 36.4F, 14.7F, 36.2F};
  const float cos = std::cos(std::numbers::pi_v<float> / 15) * 200 / 112 / 3;
  const float sin = std::sin(std::numbers::pi_v<float> / 15) * 200 / 112 / 3;
  for (const int column : {6, 15, 24, 33}) {
    for (int cell = 0; cell < 9; ++cell) {
      // The smaller prior at stride 16 is 64 pixels, so an offset of 1 is 6.4.
      const int dx = cell % 3 - 1, dy = cell / 3 - 1;
      const int row = 12800 + 2 * ((20 + dy) * 40 + column + dx);
      row_of(1, row)[1] = cell == 4 ? 1 - 0.001F * static_cast<float>(column) : 0.8F;
      row_of(0, row)[0] = -2.5F * static_cast<float>(dx);
      row_of(0, row)[1] = -2.5F * static_cast<float>(dy);
      for (int i = 0; i < 10; i += 2) {
        row_of(2, row)[i] = row_of(0, row)[0] + (cos * face[i] - sin * face[i + 1]) / 6.4F;
        row_of(2, row)[i + 1] = row_of(0, row)[1] + (sin * face[i] + cos * face[i + 1]) / 6.4F;
      }
    }
  }
  return tensors;
}

/// 128 values from all over a 3x112x112 input, so that equal embeddings mean equal crops.
inline void sample_embedding(const float* input, float* embedding) {
  for (int i = 0; i < 128; ++i) embedding[i] = input[i * 293 + 7];
}

}  // namespace npu
