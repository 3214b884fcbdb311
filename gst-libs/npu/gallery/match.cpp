// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/match.h"

namespace npu {
namespace {

/// The two best people must differ by this much.
constexpr float least_lead = 0.03F;
/// How many other people show whether a face is a common one.
constexpr size_t cohort = 10;
/// In a smaller gallery, the nearest people say more about chance than about the face.
constexpr size_t least_people_for_cohort = 100;
/// No correction raises a score by more than this.
constexpr float most_gain = 0.1F;

/// The mean similarity of the neighbours after the first, who is the matched person.
float mean_of_cohort(const std::vector<Neighbour>& neighbours) {
  float sum = 0;
  for (size_t i = 1; i <= cohort; ++i) sum += neighbours[i].similarity;
  return sum / cohort;
}

}  // namespace

BestMatch best_match(const GalleryIndex& gallery, std::span<const float> query,
                     const Impostors& impostors, float least_threshold) {
  const std::vector<Neighbour> near_query = gallery.nearest(query, cohort + 1);
  const auto [face, best] = near_query.at(0);
  BestMatch match{{face->name, best},
                  best,
                  near_query.size() > 1 && best - near_query[1].similarity < least_lead};
  if (gallery.people() < least_people_for_cohort || near_query.size() <= cohort ||
      best + most_gain < least_threshold)
    return match;
  const float around_both =
      (mean_of_cohort(near_query) + mean_of_cohort(gallery.nearest(face->embedding, cohort + 1))) /
      2;
  match.score +=
      std::min(most_gain, impostors.mean_of_nearest(cohort, gallery.people()) - around_both);
  return match;
}

}  // namespace npu
