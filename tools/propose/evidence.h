// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/results/results.h"

// How well the results for different views of one picture bear a card out. A right card gives
// confident results that move with the picture. A wrong one gives few, or ones that stay where they
// are in the input, or the same for every picture.
namespace npu {

/// What a card found in one view of a subject, in the picture's pixels.
struct Sighting {
  Results results;
  Box region;
  /// Takes a result to where it would lie if it came from the same place of the plain view's input.
  Affine unmoved;
};

/// Of one subject. The first is of the plain view.
using Sightings = std::vector<Sighting>;

struct Evidence {
  double strength = 0;  ///< Comparable between cards that give one kind of result.
  /// Confident results of the plain view, and those of them that the other views repeat.
  double confident = 0, steady = 0;

  double steady_share() const { return confident > 0 ? steady / confident : 0; }
  bool bears_out() const { return strength > 0 && steady > 0.9 && steady_share() >= 0.45; }
  /// The factor by which another card must be stronger for the difference not to be chance.
  double margin() const;
};

/// One for each subject.
std::vector<Evidence> weigh(const std::vector<Sightings>& subjects);
Evidence total_of(const std::vector<Evidence>& parts);

/// How far apart, in pixels, neighbouring anchors put the centres of confident objects, and how
/// many such objects there are. It is least when the card has the anchors' true sizes. `all` are
/// the objects before suppression.
struct Scatter {
  double sum = 0, count = 0;

  void add(const std::vector<Object>& all);
  double mean() const { return sum / std::max(count, 1.0); }
};

}  // namespace npu
