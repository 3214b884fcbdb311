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

/// Returns the subset of `possible` with the largest total weight that uses no row or column twice.
std::vector<Match> assign(std::span<const Match> possible);

}  // namespace npu
