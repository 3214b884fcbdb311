// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <string>
#include <vector>

#include "npu/results/results.h"

namespace npu {

/// A zones file. docs/tracking.md describes the format.
struct ZoneMap {
  static constexpr int version = 1;

  std::vector<Zone> zones;
  std::optional<Size> size;  ///< The size of the picture that the points refer to.
  /// Locate objects by the middle of their bottom edge, not their centre.
  bool anchor_at_bottom = false;

  /// A track leaves a zone, or crosses a line, once it is this share of its own size past the edge.
  /// The default is three standard deviations of a detection's sideways error on MOT17.
  float margin = 0.2F;
  double min_dwell = 0;  ///< For how many seconds a track must be inside before it has entered.

  static ZoneMap read(const std::string& path);
  /// `origin` names the text in messages.
  static ZoneMap parse(const std::string& text, const std::string& origin);
  /// The zones in the pixels of a frame. Throws if one lies outside it.
  std::vector<Zone> scaled_to(Size frame) const;
};

/// How many objects have entered each zone, by its name, and have not left it.
using Occupancy = std::map<std::string, int>;
inline constexpr int max_occupancy = 1000;

/// Reads a YAML mapping, such as `{porch: 2}`. `origin` names the text in messages.
Occupancy parse_occupancy(const std::string& text, const std::string& origin);

}  // namespace npu
