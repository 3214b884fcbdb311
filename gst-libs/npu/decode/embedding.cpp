// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <cmath>

#include "npu/decode/decoder.h"

namespace npu {

Decoded decode_embedding(const DecoderInput& input) {
  const auto is_vector = [](const TensorInfo& info) {
    return info.elements() > 1 &&
           std::ranges::find(info.shape, info.elements()) != info.shape.end();
  };
  if (input.tensors.size() != 1 || !is_vector(input.tensors[0].info)) {
    input.mismatch("one vector, such as 1x128 (decoder.outputs picks one of several)");
  }
  Decoded decoded;
  decoded.embedding = TensorReader(input.tensors[0]).values();
  double squares = 0;
  for (const double value : decoded.embedding) squares += value * value;
  if (!std::isnormal(squares)) return {.garbage = true};
  const double length = std::sqrt(squares);
  for (float& value : decoded.embedding) value = static_cast<float>(value / length);
  return decoded;
}

}  // namespace npu
