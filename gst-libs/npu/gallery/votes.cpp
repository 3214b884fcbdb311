// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/votes.h"

#include <algorithm>

namespace npu {
namespace {
constexpr size_t max_votes = 5;
}

void NameVotes::add(const Identity& nearest, float threshold) {
  const bool matches = nearest.similarity >= threshold;
  // Ignore a weak match that still resembles the winner. Also ignore weak matches while there is no
  // winner, so that a face that was turned away is named as soon as it is visible.
  if (!matches &&
      (!winner_ || (nearest.name == winner_->name && nearest.similarity >= threshold / 2)))
    return;
  votes_.push_back(matches ? nearest : Identity{});
  if (votes_.size() > max_votes) votes_.pop_front();

  // The current winner keeps the name on a tie.
  const auto rank = [&](const Identity& vote) {
    return std::tuple(std::ranges::count(votes_, vote.name, &Identity::name),
                      winner_ && vote.name == winner_->name, vote.similarity);
  };
  winner_ = std::ranges::max(votes_, {}, rank);
  if (winner_->name.empty()) *this = {};
}

}  // namespace npu
