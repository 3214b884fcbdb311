// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/votes.h"

#include <algorithm>

namespace npu {
namespace {
constexpr size_t views_that_count = 5;
}

void NameVotes::add(const Identity& nearest, float threshold) {
  const bool matches = nearest.similarity >= threshold;
  // A poor view that still leans towards the winner says nothing against them. Nor do poor views
  // count before anyone has won: a face that has been turned away is named as soon as it shows.
  if (!matches &&
      (!winner_ || (nearest.name == winner_->name && nearest.similarity >= threshold / 2)))
    return;
  votes_.push_back(matches ? nearest : Identity{});
  if (votes_.size() > views_that_count) votes_.pop_front();

  // The holder keeps the name on a tie.
  const auto standing = [&](const Identity& vote) {
    return std::tuple(std::ranges::count(votes_, vote.name, &Identity::name),
                      winner_ && vote.name == winner_->name, vote.similarity);
  };
  winner_ = std::ranges::max(votes_, {}, standing);
  if (winner_->name.empty()) *this = {};
}

}  // namespace npu
