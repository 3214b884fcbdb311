// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/results/nuisance.h"

#include <algorithm>
#include <cmath>

#include "npu/base/error.h"
#include "npu/results/embedding.h"

namespace npu {
namespace {

/// The penalty against itself that halves a face's quality. A penalty of 0.4 then gives the least
/// quality that can be enrolled. That is about a whole threshold, so another picture of the person
/// in the same condition could hardly match.
constexpr float half_quality_penalty = 0.6F;
/// Keeps an embedding that is nothing but drift from dividing by zero.
constexpr float min_squared_length = 0.01F;

}  // namespace

Nuisance::Amounts Nuisance::amounts_in(std::span<const float> embedding) const {
  if (embedding.size() != drift.size()) {
    throw Error(ErrorKind::settings,
                "the card's nuisance is for embeddings of {} values, but this one has {}. Remove "
                "that key, which was fitted for other weights.",
                drift.size(), embedding.size());
  }
  Amounts amounts{similarity(drift, embedding), {}};
  for (const Trait& trait : traits)
    amounts.traits.push_back(std::max(0.F, similarity(trait.weights, embedding) + trait.offset));
  return amounts;
}

float Nuisance::penalty(const Amounts& one, const Amounts& other) const {
  return std::max(0.F, similarity(one.traits, other.traits) - allowance);
}

float Nuisance::corrected(float plain_similarity, const Amounts& one, const Amounts& other) const {
  const auto length_without_drift = [](const Amounts& face) {
    return std::sqrt(std::max(min_squared_length, 1 - face.drift * face.drift));
  };
  const float without_drift = (plain_similarity - one.drift * other.drift) /
                              (length_without_drift(one) * length_without_drift(other));
  return without_drift - penalty(one, other);
}

float Nuisance::quality_of(std::span<const float> embedding) const {
  const Amounts amounts = amounts_in(embedding);
  return half_quality_penalty / (half_quality_penalty + penalty(amounts, amounts));
}

}  // namespace npu
