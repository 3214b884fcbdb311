// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/match.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// The two best people must differ by this much.
constexpr float min_margin = 0.03F;
/// How many other people show whether a face is a common one. A small gallery gives half of its
/// own.
constexpr size_t full_cohort = 10;
/// One other person may be a lookalike, and says nothing about the rest.
constexpr size_t min_cohort = 2;
/// In a smaller gallery, chance moves a full cohort's similarity by about `cohort_noise`. Only what
/// goes beyond that is corrected there, and no score is raised.
constexpr size_t min_people_for_exact_cohort = 100;
constexpr float cohort_noise = 0.02F;
/// No correction raises a score by more than this.
constexpr float max_correction = 0.1F;

/// The mean similarity of the neighbours after the first, who is the matched person.
float mean_of_cohort(const std::vector<Neighbour>& neighbours, size_t cohort) {
  float sum = 0;
  for (size_t i = 1; i <= cohort; ++i) sum += neighbours[i].similarity;
  return sum / static_cast<float>(cohort);
}

}  // namespace

MatchCriterion::MatchCriterion(const DecoderSpec& embedder, std::optional<float> fixed_threshold,
                               double false_accepts)
    : impostors_(embedder.impostors && !fixed_threshold ? &*embedder.impostors : nullptr),
      nuisance_(impostors_ ? embedder.nuisance.get() : nullptr),
      fixed_threshold_(fixed_threshold.value_or(embedder.threshold.value_or(default_similarity))),
      false_accepts_(false_accepts) {}

float MatchCriterion::threshold(size_t faces) const {
  return impostors_ ? impostors_->threshold(false_accepts_, faces) : fixed_threshold_;
}

Nuisance::Amounts MatchCriterion::nuisance_in(std::span<const float> embedding) const {
  return nuisance_ ? nuisance_->amounts_in(embedding) : Nuisance::Amounts();
}

float MatchCriterion::corrected(float plain_similarity, const Nuisance::Amounts& one,
                                const Nuisance::Amounts& other) const {
  return nuisance_ ? nuisance_->corrected(plain_similarity, one, other) : plain_similarity;
}

std::vector<std::vector<float>> MatchCriterion::scores_between(
    std::span<const std::span<const float>> views) const {
  std::vector<Nuisance::Amounts> amounts;
  std::vector scores(views.size(), std::vector<float>(views.size(), -1));
  for (size_t one = 0; one < views.size(); ++one) {
    amounts.push_back(nuisance_in(views[one]));
    for (size_t other = 0; other < one; ++other) {
      scores[one][other] = scores[other][one] =
          corrected(similarity(views[one], views[other]), amounts[one], amounts[other]);
    }
  }
  return scores;
}

BestMatch MatchCriterion::best_match(const GalleryIndex& gallery, std::span<const float> query,
                                     float min_score) const {
  const std::vector<Neighbour> near_query =
      gallery.nearest(query, impostors_ ? full_cohort + 1 : 1);
  const Nuisance::Amounts in_query = nuisance_in(query);
  std::vector<float> scores;
  for (const auto& [face, plain] : near_query)
    scores.push_back(corrected(plain, in_query, nuisance_in(face->embedding)));
  const Neighbour best = near_query.at(std::ranges::max_element(scores) - scores.begin());
  std::ranges::sort(scores, std::greater());
  BestMatch match{{best.face->name, best.similarity}, scores[0]};
  if (!impostors_) return match;
  match.is_tie = scores.size() > 1 && scores[0] - scores[1] < min_margin;
  const size_t cohort = std::min({full_cohort, gallery.people() / 2, near_query.size() - 1});
  if (cohort < min_cohort || match.score + max_correction < min_score) return match;

  // Cohort normalisation: compare how crowded it is around both faces with what is usual.
  const std::vector<Neighbour> near_face = gallery.nearest(best.face->embedding, cohort + 1);
  const float measured =
      (mean_of_cohort(near_query, cohort) + mean_of_cohort(near_face, cohort)) / 2;
  const float correction = impostors_->mean_of_nearest(cohort, gallery.people()) - measured;
  const float noise = cohort_noise * std::sqrt(full_cohort / static_cast<float>(cohort));
  match.score += gallery.people() >= min_people_for_exact_cohort
                     ? std::min(max_correction, correction)
                     : std::min(0.F, correction + noise);
  return match;
}

}  // namespace npu
