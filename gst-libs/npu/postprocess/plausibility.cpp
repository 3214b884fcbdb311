// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/postprocess/plausibility.h"

#include <algorithm>
#include <cmath>

#include "npu/base/error.h"

namespace npu {

std::string why_implausible(std::span<const Object> objects, Size input) {
  for (const Object& object : objects) {
    // Quantised scores can overshoot a little.
    if (object.score > 1.1F)
      return fmt::format("a score is {:.3g}, where 0 to 1 is expected", object.score);
  }
  const auto most = [&](const auto& is_odd) {
    return !objects.empty() &&
           2 * std::ranges::count_if(objects, is_odd, &Object::box) > std::ssize(objects);
  };
  if (most([](const Box& box) { return std::min(box.width, box.height) < -1; })) {
    return "most boxes have a negative width or height, as offsets from anchors would";
  }
  if (most([](const Box& box) {
        return std::hypot(box.centre().x, box.centre().y) < 5 &&
               std::max(box.width, box.height) < 6;
      })) {
    return "most boxes are specks in the top left corner, as fractions or offsets taken for pixels "
           "would be";
  }
  const Box reach = Box::of(input).grown(1);
  if (most([&](const Box& box) {
        return box.centre().x > reach.right() || box.centre().y > reach.bottom();
      })) {
    return "most boxes lie far outside the picture, as pixels taken for fractions would";
  }
  return "";
}

}  // namespace npu
