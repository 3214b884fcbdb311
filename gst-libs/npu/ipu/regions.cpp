// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/ipu/regions.h"

#include <algorithm>

namespace npu {

std::vector<Region> object_regions(const Results& results, const CropRules& rules) {
  std::vector<Region> regions;
  for (const Object& object : results.objects) {
    const float side = std::min(object.box.width, object.box.height);
    if (rules.selection.has(object) && side >= std::max(rules.min_size, 0.01F)) {
      regions.push_back({object.box.grown(rules.margin), object.id, object.landmarks});
    }
  }
  if (rules.max_objects > 0 && std::ssize(regions) > rules.max_objects) {
    std::ranges::stable_sort(regions, std::greater(), [](const Region& r) { return r.box.area(); });
    regions.resize(rules.max_objects);
    std::ranges::sort(regions, {}, &Region::object);
  }
  return regions;
}

}  // namespace npu
