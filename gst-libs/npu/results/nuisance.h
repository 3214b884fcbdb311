// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <vector>

namespace npu {

/// What a poor picture adds to an embedding, whoever it shows. Two blurred faces, or two masked
/// ones, are similar through this alone. scripts/calibrate_faces.py fits it for a model.
struct Nuisance {
  /// Detects one kind of fault. Its strength is `weights` · embedding + `offset`, and at least 0.
  struct Trait {
    std::vector<float> weights;
    float offset = 0;
  };
  /// How much of the nuisance one embedding has.
  struct Amounts {
    float drift = 0;
    std::vector<float> traits;
  };

  /// The direction in which embeddings move as their pictures get worse. Its length is 1.
  std::vector<float> drift;
  std::vector<Trait> traits;
  /// The product of two faces' traits costs nothing up to this, which spares good faces.
  float allowance = 0;

  /// Throws if the embedding has another length than `drift`.
  Amounts amounts_in(std::span<const float> embedding) const;
  /// The similarity that two faces have without their drift, less a penalty for shared traits.
  float corrected(float plain_similarity, const Amounts& one, const Amounts& other) const;
  /// 1 for a face that no penalty applies to, and towards 0 the more it shares with poor faces.
  float quality_of(std::span<const float> embedding) const;

 private:
  float penalty(const Amounts& one, const Amounts& other) const;
};

}  // namespace npu
