// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/preprocess/placement.h"
#include "npu/tensor/tensor.h"

// Crops of feature maps rather than of pictures, as the X2's ROIResize unit makes them.
namespace npu {

/// What a backbone made of one frame.
class FeatureMaps {
 public:
  /// Its values, with channels last, so that a sample's are adjacent.
  struct Level {
    Size grid;
    int stride;
    std::vector<float> values;
  };

  /// `input` is the backbone's. Throws unless all are maps of it with the same channels.
  FeatureMaps(const std::vector<Tensor>& maps, Size input);

  int channels() const { return channels_; }
  /// For a box in the backbone's input pixels, as a feature pyramid network chooses.
  const Level& level_for(const Box& box) const;

 private:
  int channels_ = 0;
  std::vector<Level> levels_;  ///< The finest first.
};

/// Fills one item of a head's input from the region's feature maps. `input` must be settled.
void pool_region(const Region& region, const InputSpec& input, const Tensor& tensor, int item);

}  // namespace npu
