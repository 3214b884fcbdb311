// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/masks.h"

#include "npu/decode/decoder.h"

namespace npu {

Mask mask_of(const TensorReader& planes, int plane, const Box& box, bool logits) {
  // A border of zeros lets the outline close inside the box, as in training.
  const auto [count, height, width] = planes.shape();
  const Size size{width + 2, height + 2};
  std::vector<uint8_t> levels(static_cast<size_t>(size.width) * size.height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const float value = logits ? sigmoid(planes(plane, y, x)) : planes(plane, y, x);
      levels[(y + 1) * size.width + x + 1] =
          value > 0 ? static_cast<uint8_t>(std::min(value * 256, 255.F)) : 0;
    }
  }
  return {size, std::make_shared<std::vector<uint8_t>>(std::move(levels)),
          Affine::between(Box::of(Rect{1, 1, width, height}), box)};
}

/// Levels are logits, since those are what is interpolated in training.
Mask mask_from_prototypes(const TensorReader& prototypes, const std::function<float(int)>& weight,
                          const Box& box, Size input) {
  std::vector<float> weights(prototypes.shape()[0]);
  for (int i = 0; i < std::ssize(weights); ++i) weights[i] = weight(i);
  const Size grid{prototypes.shape()[2], prototypes.shape()[1]};
  const Affine to_cells = Affine::between(Box::of(input), Box::of(grid));
  const Box cells = to_cells(box);
  Rect part = Box::around(cells.centre(), cells.width + 2, cells.height + 2).pixels_in(grid);
  if (part.empty()) part = {0, 0, 1, 1};
  std::vector<uint8_t> levels;
  std::vector<float> sums(part.width);
  for (int y = part.y; y < part.bottom(); ++y) {
    std::ranges::fill(sums, 0);
    for (int i = 0; i < std::ssize(weights); ++i) {
      for (int x = 0; x < part.width; ++x) sums[x] += weights[i] * prototypes(i, y, part.x + x);
    }
    for (const float sum : sums)
      levels.push_back(sum > -16 ? static_cast<uint8_t>(std::min(128 + 8 * sum, 255.F)) : 0);
  }
  return {part.size(), std::make_shared<std::vector<uint8_t>>(std::move(levels)),
          Affine::translation(part.x, part.y).then(to_cells.inverse())};
}

}  // namespace npu
