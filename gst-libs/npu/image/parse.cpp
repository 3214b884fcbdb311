// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/parse.h"

namespace npu {

Size parse_even_size(const std::string& text) {
  const std::vector<std::string> sides = split(lower(text), "x,");
  const auto side = [&](size_t i) {
    const int value = sides.size() == 2 ? parse_number<int>(sides[i]).value_or(0) : 0;
    if (value < 2 || value > max_side || value % 2 != 0) {
      throw Error("'{}' is not a size such as 640x360, with even sides from 2 to {}", text,
                  max_side);
    }
    return value;
  };
  return {side(0), side(1)};
}

Rect parse_rect(const std::string& text) {
  const std::vector<std::string> numbers = split(text, ",");
  const auto number = [&](size_t i) {
    const int value = numbers.size() == 4 ? parse_number<int>(numbers[i]).value_or(-1) : -1;
    if (value < (i < 2 ? 0 : 1) || value > max_side) {
      throw Error("'{}' is not x,y,width,height in whole pixels up to {}, such as 0,0,640,360",
                  text, max_side);
    }
    return value;
  };
  return {number(0), number(1), number(2), number(3)};
}

std::vector<Point> parse_points(const YamlValue& list) {
  std::vector<Point> points;
  for (const YamlValue& item : list.items()) {
    const std::vector<float> pair = item.numbers();
    if (pair.size() != 2) item.fail("expected a list of points, each [x, y]");
    points.push_back({pair[0], pair[1]});
  }
  return points;
}

}  // namespace npu
