// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <vector>

namespace npu {

/// How similar an embedding model finds pictures of different people.
class Impostors {
 public:
  /// `share` of the pairs of different people reach `similarity`.
  struct Quantile {
    double share;
    float similarity;
  };

  /// Throws unless there are two or more, and the similarity rises as the share falls.
  explicit Impostors(std::vector<Quantile> quantiles);

  /// The similarity that this share of pairs reach. It is linear in the share's logarithm, between
  /// the quantiles and beyond them.
  float reached_by(double share) const;
  /// The similarity with which `false_accepts` of all strangers match one of that many faces.
  float threshold(double false_accepts, size_t faces) const;
  /// The share of strangers who reach that similarity with one of that many faces.
  double false_accepts(float least_similarity, size_t faces) const;
  /// The mean similarity of a stranger's `count` nearest among that many faces.
  float mean_of_nearest(size_t count, size_t faces) const;

  /// The largest share comes first.
  std::span<const Quantile> quantiles() const { return quantiles_; }

 private:
  std::vector<Quantile> quantiles_;
};

}  // namespace npu
