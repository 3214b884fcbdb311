// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>

#include "npu/decode/spec.h"
#include "npu/gallery/index.h"

namespace npu {

/// The enrolled person whom a view resembles most.
struct BestMatch {
  Identity nearest;
  /// The similarity, corrected for poor faces and for faces that resemble everybody. Compare this
  /// with a threshold.
  float score = 0;
  bool is_tie = false;  ///< Somebody else is nearly as similar.

  bool passes(float threshold) const { return score >= threshold && !is_tie; }
};

/// Decides whether an embedding is of an enrolled person. For a calibrated model, the threshold
/// follows from `false_accepts` and the gallery's size, scores are corrected, and a tie names
/// nobody. With a fixed threshold, or for any other model, the plain similarity decides.
class MatchCriterion {
 public:
  static constexpr double default_false_accepts = 0.01;

  /// `embedder` must outlive this.
  explicit MatchCriterion(const DecoderSpec& embedder, std::optional<float> fixed_threshold = {},
                          double false_accepts = default_false_accepts);

  bool is_calibrated() const { return impostors_ != nullptr; }
  /// The minimum score of a match in a gallery of that many faces.
  float threshold(size_t faces) const;
  /// The gallery must not be empty. A score that is far below `min_score` is left uncorrected,
  /// which saves a search.
  BestMatch best_match(const GalleryIndex& gallery, std::span<const float> query,
                       float min_score) const;
  /// The score of each view with each other one, corrected for poor faces. The diagonal is -1.
  std::vector<std::vector<float>> scores_between(
      std::span<const std::span<const float>> views) const;

 private:
  Nuisance::Amounts nuisance_in(std::span<const float> embedding) const;
  float corrected(float plain_similarity, const Nuisance::Amounts& one,
                  const Nuisance::Amounts& other) const;

  const Impostors* impostors_;  ///< Null if the threshold is fixed.
  const Nuisance* nuisance_;    ///< Null then too, and if the card has none.
  float fixed_threshold_;
  double false_accepts_;
};

}  // namespace npu
