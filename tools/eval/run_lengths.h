// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/base/json.h"
#include "npu/image/geometry.h"

namespace npu {

/// A mask in COCO's form: the places where it switches on or off, going down each column in turn.
class RunLengths {
 public:
  RunLengths() = default;
  /// `pixels` has a byte for each pixel, row by row.
  RunLengths(const std::vector<uint8_t>& pixels, Size size);
  /// An annotation's `segmentation`: polygons, or counts as a list or as text.
  RunLengths(const Json& segmentation, Size size);

  int64_t area() const { return shared_with(*this); }
  int64_t shared_with(const RunLengths& other) const;
  /// Returns the mask in the format of COCO's result files.
  Json to_json(Size size) const;

 private:
  std::vector<std::pair<int64_t, int64_t>> spans_;  ///< Sorted, and not touching each other.
};

}  // namespace npu
