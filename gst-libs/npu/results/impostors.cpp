// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/results/impostors.h"

#include <algorithm>
#include <cmath>

#include "npu/base/error.h"

namespace npu {
namespace {

/// A small gallery is often a family and its visitors, who resemble each other more than random
/// people do. It gets the threshold of a gallery of this size.
constexpr size_t min_faces = 100;

}  // namespace

Impostors::Impostors(std::vector<Quantile> quantiles) : quantiles_(std::move(quantiles)) {
  std::ranges::sort(quantiles_, std::greater(), &Quantile::share);
  const auto out_of_order = [](const Quantile& common, const Quantile& rare) {
    return common.share == rare.share || common.similarity >= rare.similarity;
  };
  if (quantiles_.size() < 2 ||
      std::ranges::adjacent_find(quantiles_, out_of_order) != quantiles_.end())
    throw Error("expected two or more shares, and a higher similarity for each smaller share");
}

float Impostors::reached_by(double share) const {
  size_t rare = 1;
  while (rare + 1 < quantiles_.size() && quantiles_[rare].share > share) ++rare;
  const Quantile &from = quantiles_[rare - 1], &to = quantiles_[rare];
  const double fraction = std::log(share / from.share) / std::log(to.share / from.share);
  return static_cast<float>(from.similarity + fraction * (to.similarity - from.similarity));
}

float Impostors::threshold(double false_accepts, size_t faces) const {
  const auto tries = static_cast<double>(std::max(faces, min_faces));
  return reached_by(-std::expm1(std::log1p(-false_accepts) / tries));
}

double Impostors::false_accepts(float least_similarity, size_t faces) const {
  size_t rare = 1;
  while (rare + 1 < quantiles_.size() && quantiles_[rare].similarity < least_similarity) ++rare;
  const Quantile &from = quantiles_[rare - 1], &to = quantiles_[rare];
  const double fraction = (least_similarity - from.similarity) / (to.similarity - from.similarity);
  const double share = std::min(1.0, from.share * std::pow(to.share / from.share, fraction));
  return 1 - std::pow(1 - share, static_cast<double>(faces));
}

float Impostors::mean_of_nearest(size_t count, size_t faces) const {
  float sum = 0;
  for (size_t rank = 0; rank < count; ++rank)
    sum += reached_by((static_cast<double>(rank) + 0.5) / static_cast<double>(faces));
  return sum / static_cast<float>(count);
}

}  // namespace npu
