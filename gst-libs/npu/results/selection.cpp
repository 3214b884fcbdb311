// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/results/selection.h"

#include <algorithm>

#include "npu/base/text.h"

namespace npu {

Selection::Selection(const std::string& labels) : labels_(split(lower(labels), ",")) {}

bool Selection::has(const std::string& label) const {
  return everything() || std::ranges::find(labels_, lower(label)) != labels_.end();
}

}  // namespace npu
