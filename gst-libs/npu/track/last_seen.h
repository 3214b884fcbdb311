// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "npu/results/results.h"

namespace npu {

/// An object as a model last found it, and the objects that were found inside it. Whatever is
/// reported on a frame where that model did not run is repeated from here.
struct LastSeen {
  Object object;
  std::vector<Object> inside;  ///< In the order of their ids.

  /// Each of `found_inside` gets the key of the earlier part that it matches, or else a new key.
  void remember(const Object& found, std::span<Object* const> found_inside, Size frame);

  /// The object as a prediction, with its points, mask and attributes moved to `box`.
  Object moved_to(const Box& box, Size frame) const;

  /// Adds the objects inside to `results`, as children of the object `id`, and moved as that has
  /// moved. One for which `is_duplicate` returns true is left out, with its own children.
  void repeat_inside(int id, Results& results,
                     const std::function<bool(const Object&)>& is_duplicate = nullptr) const;
};

}  // namespace npu
