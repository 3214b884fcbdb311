// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "npu/results/results.h"

namespace npu {

/// The objects that were last found inside one tracked object. They are repeated on the frames
/// where no model runs on that object's crop.
class Descendants {
 public:
  /// Replaces the remembered objects with `found`, which is sorted by id. Each found object gets
  /// the `part` number of the remembered object that it matches, or else a new number.
  void remember(const Object& root, std::span<Object* const> found, Size frame);

  /// Adds the remembered objects to `results`, moved as the root has moved. An object for which
  /// `is_there` returns true is left out, with its own descendants.
  void repeat(int root_id, Results& results,
              const std::function<bool(const Object&)>& is_there = nullptr) const;

 private:
  std::vector<Object> objects_;
  int root_id_ = 0;
  Box root_box_;
};

}  // namespace npu
