// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/base/yaml.h"
#include "npu/image/image.h"

// Reads geometry from properties and configuration files.

namespace npu {

/// Reads "640x360". Throws unless both sides are even and within `max_side`.
Size parse_even_size(const std::string& text);

/// Reads "x,y,width,height". Throws unless each number is within `max_side`.
Rect parse_rect(const std::string& text);

/// Reads a list of [x, y].
std::vector<Point> parse_points(const YamlValue& list);

}  // namespace npu
