// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <vector>

#include "npu/image/image.h"

namespace npu {

/// Where the edges are in each tile of a picture. The brightness has no effect on that, so two of
/// these tell a camera that has turned from a change of light.
class EdgeProfiles {
 public:
  static constexpr Size tiles{4, 3};
  static constexpr int tile_count = tiles.width * tiles.height;

  enum class Change {
    flat,       ///< The tile has no edges to go by.
    in_place,   ///< Its edges are where they were.
    shifted,    ///< They have moved together.
    different,  ///< They are other edges.
  };

  EdgeProfiles() = default;
  explicit EdgeProfiles(const Plane& luma);

  /// For each tile, row by row. Both pictures must have the same size.
  std::array<Change, tile_count> changes_since(const EdgeProfiles& before) const;

 private:
  /// How much the mean of a column differs from its neighbour's, and the same for the rows.
  using Profile = std::vector<float>;
  std::array<std::array<Profile, 2>, tile_count> profiles_;
};

}  // namespace npu
