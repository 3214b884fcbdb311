// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <deque>
#include <optional>

#include "npu/results/results.h"

namespace npu {

/// The name of a track, by the vote of its latest views.
class NameVotes {
 public:
  /// `nearest` is the best match for a new view, even if its similarity is below `threshold`.
  void add(const Identity& nearest, float threshold);
  /// The winning name, with the highest similarity among its votes.
  const std::optional<Identity>& winner() const { return winner_; }

 private:
  std::deque<Identity> votes_;  ///< An empty name is a vote for an unknown person.
  std::optional<Identity> winner_;
};

}  // namespace npu
