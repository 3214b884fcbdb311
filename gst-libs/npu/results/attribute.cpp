// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/results/attribute.h"

#include <cmath>

namespace npu {
namespace {

/// `sample` takes a position in cells.
template <class Sample>
std::vector<uint8_t> each_pixel(const Affine& to_frame, const Rect& rect, const Sample& sample) {
  std::vector<uint8_t> pixels(rect.empty() ? 0 : static_cast<size_t>(rect.width) * rect.height);
  const Affine to_cells = to_frame.inverse();
  // The clamp also turns NaN into a number.
  const auto bounded = [](double at) {
    return static_cast<float>(std::min(1e6, std::max(-1.0, at)));
  };
  for (size_t i = 0; i < pixels.size();) {
    const double y = rect.y + static_cast<int>(i / rect.width) + 0.5;
    for (int x = rect.x; x < rect.right(); ++x) {
      pixels[i++] = sample(bounded(to_cells.xx * (x + 0.5) + to_cells.xy * y + to_cells.x0),
                           bounded(to_cells.yx * (x + 0.5) + to_cells.yy * y + to_cells.y0));
    }
  }
  return pixels;
}

}  // namespace

Point Flow::at(int x, int y) const {
  Affine linear = grid.to_frame;
  linear.x0 = linear.y0 = 0;
  return linear(grid.at(x, y));
}

void Attribute::move(const Affine& map, const Box& limit) {
  std::visit(
      [&](auto& alternative) {
        if constexpr (requires { alternative.grid; }) {
          alternative.grid.to_frame = alternative.grid.to_frame.then(map);
          alternative.box = map(alternative.box).intersection(limit);
        } else if constexpr (requires { alternative[0].at.x; }) {
          for (Keypoint& point : alternative) point.at = map(point.at);
        }
      },
      value);
}

std::vector<uint8_t> rasterise(const Mask& mask, const Rect& rect) {
  return each_pixel(mask.to_frame, rect, [&](float x, float y) {
    const int left = static_cast<int>(x + 1.5F) - 2, top = static_cast<int>(y + 1.5F) - 2;
    const float across = x - 0.5F - static_cast<float>(left),
                down = y - 0.5F - static_cast<float>(top);
    const auto row = [&](int at) {
      return mask.at(left, at) * (1 - across) + mask.at(left + 1, at) * across;
    };
    return row(top) * (1 - down) + row(top + 1) * down > 127.5F;
  });
}

std::vector<uint8_t> rasterise(const Segmentation& segmentation, const Rect& rect) {
  return each_pixel(segmentation.grid.to_frame, rect, [&](float x, float y) {
    return segmentation.grid.at(static_cast<int>(x), static_cast<int>(y));
  });
}

Rect pixels_centred_in(const Box& box, Size frame) {
  if (!box.finite()) return {};
  const Box inside = box.intersection(Box::of(frame));
  const auto edge = [](float at) { return static_cast<int>(std::lround(at)); };
  return {edge(inside.x), edge(inside.y), edge(inside.right()) - edge(inside.x),
          edge(inside.bottom()) - edge(inside.y)};
}

}  // namespace npu
