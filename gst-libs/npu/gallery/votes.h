// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <deque>
#include <optional>

#include "npu/results/results.h"

namespace npu {

/// The name of a track, by the vote of its latest views.
class NameVotes {
 public:
  /// `nearest` is who a new view is most like, whether or not that reaches `threshold`.
  void add(const Identity& nearest, float threshold);
  /// With the similarity of their best view.
  const std::optional<Identity>& winner() const { return winner_; }

 private:
  std::deque<Identity> votes_;  ///< An empty name is a vote for a stranger.
  std::optional<Identity> winner_;
};

}  // namespace npu
