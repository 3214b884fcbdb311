// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/results/stage.h"

#include <algorithm>

namespace npu {

bool StageOutput::lists(const std::string& label) const {
  return labels && std::ranges::find(*labels, label) != labels->end();
}

bool StageOutput::may_produce(const Selection& selection) const {
  if (open || selection.everything()) return open || labels;
  return std::ranges::any_of(selection.labels(),
                             [&](const std::string& label) { return lists(label); });
}

bool Stage::has_no_crop(int id) const { return std::ranges::binary_search(uncropped, id); }

}  // namespace npu
