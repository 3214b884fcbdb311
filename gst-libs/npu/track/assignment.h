// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <vector>

namespace npu {

/// Pairs rows with columns so that the sum of `worth[row][column]` is greatest, and returns each
/// row's column. A pair that is worth nothing or less is not made.
std::vector<std::optional<size_t>> assign(const std::vector<std::vector<float>>& worth);

}  // namespace npu
