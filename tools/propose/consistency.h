// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/results/results.h"

// Scores a card by test-time augmentation: it compares the results on shifted, mirrored and scaled
// views of a picture. A correct card gives confident results that move with the picture. A wrong
// one gives few results, or results that stay at one place in the input, or the same results for
// every picture.
namespace npu {

/// What a card found in one view of an image, in the picture's pixels.
struct ViewResults {
  Results results;
  Box region;
  /// Maps a result to where it would be if the model had ignored the change of view.
  Affine unmoved;
};

/// The results of one image, with the original view first.
using ImageViews = std::vector<ViewResults>;

struct Consistency {
  double strength = 0;  ///< Comparable between cards that give one kind of result.
  /// Confident results of the original view, and those of them that the other views repeat.
  double confident = 0, stable = 0;

  double stable_share() const { return confident > 0 ? stable / confident : 0; }
  bool passes() const { return strength > 0 && stable > 0.9 && stable_share() >= 0.45; }
  /// The factor by which another card must be stronger for the difference not to be chance.
  double significant_ratio() const;
  Consistency& operator+=(const Consistency& other);
};

std::vector<Consistency> consistency_by_image(const std::vector<ImageViews>& images);

/// How far apart, in pixels, neighbouring anchors put the centres of confident objects, and how
/// many such objects there are. It is least when the card has the anchors' true sizes. `all` are
/// the objects before suppression.
struct CentreSpread {
  double sum = 0, count = 0;

  void add(const std::vector<Object>& all);
  double mean() const { return sum / std::max(count, 1.0); }
};

}  // namespace npu
