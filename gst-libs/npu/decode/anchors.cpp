// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/anchors.h"

namespace npu {

std::vector<AnchorLevel> cell_levels(std::initializer_list<int> strides, int repeats) {
  std::vector<AnchorLevel> levels;
  for (const int stride : strides) {
    const auto side = static_cast<float>(stride);
    levels.push_back({stride, {}, std::vector(repeats, Point{side, side})});
  }
  return levels;
}

std::string anchors_key(std::span<const AnchorLevel> levels) {
  std::string text = "anchors:\n";
  for (const AnchorLevel& level : levels) {
    std::vector<std::string> sizes;
    sizes.reserve(level.sizes.size());
    for (const auto [x, y] : level.sizes)
      sizes.push_back(x == y ? fmt::format("{:g}", x) : fmt::format("[{:g}, {:g}]", x, y));
    text += fmt::format("  - {{stride: {}, sizes: [{}]}}\n", level.stride, join(sizes));
  }
  return text;
}

Anchors::Anchors(Size input, std::span<const AnchorLevel> levels, float offset) : offset_(offset) {
  levels_.reserve(levels.size());
  for (const AnchorLevel& level : levels) {
    const Size cells = grid_of(input, level);
    const auto pitch = [&](int side, int cells_along) {
      return static_cast<float>(level.stride > 0 ? level.stride : 1.0 * side / cells_along);
    };
    const int64_t end = count() + int64_t{cells.width} * cells.height * std::ssize(level.sizes);
    if (end > max_anchors)
      throw Error(ErrorKind::settings, "there are anchors past the limit of {}", max_anchors);
    levels_.push_back({count(),
                       static_cast<int>(end),
                       cells,
                       {pitch(input.width, cells.width), pitch(input.height, cells.height)},
                       level.sizes,
                       Divisor(level.sizes.size()),
                       Divisor(cells.width)});
  }
}

Box offset_box(const Box& prior, const std::array<float, 4>& offsets,
               const std::array<float, 2>& variances) {
  // Training clamps the size offsets to the same limit.
  const auto grown = [&](float side, float by) {
    return side * std::exp(std::min(by * variances[1], std::log(1000.F / 16)));
  };
  const Point centre = prior.centre();
  return Box::around({centre.x + offsets[0] * variances[0] * prior.width,
                      centre.y + offsets[1] * variances[0] * prior.height},
                     grown(prior.width, offsets[2]), grown(prior.height, offsets[3]));
}

}  // namespace npu
