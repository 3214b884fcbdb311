// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace npu {

struct Match {
  size_t row, column;
  float weight;  ///< Above 0.
};

/// Those of the `possible` pairings that are worth the most in all, with no row or column in two.
std::vector<Match> assign(std::span<const Match> possible);

}  // namespace npu
