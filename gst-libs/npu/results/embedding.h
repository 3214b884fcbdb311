// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <span>
#include <vector>

namespace npu {

struct Model;

/// The least similarity of a match, for a card that gives no threshold.
constexpr float default_similarity = 0.4F;

/// A vector of length 1 that represents who or what was seen.
struct Embedding {
  std::shared_ptr<const Model> model;
  std::vector<float> values;
  bool repeated = false;  ///< Copied from an earlier frame of the same track.
  /// From 0 to 1, how well the view shows a face. It is 1 unless the model is calibrated and aligns
  /// its input.
  float quality = 1;
};

/// The cosine of two vectors of length 1.
float similarity(std::span<const float> a, std::span<const float> b);
/// Scales the vector to length 1, and returns the length that it had.
float normalise(std::span<float> values);

}  // namespace npu
