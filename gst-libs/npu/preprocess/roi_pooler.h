// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/preprocess/placement.h"
#include "npu/tensor/tensor.h"

// Crops of feature maps rather than of pictures, as the X2's ROIResize unit makes them.
namespace npu {

/// The feature maps that a backbone computed for one frame.
class FeatureMaps {
 public:
  /// One feature map. It is stored channels last, so that the values of one cell are adjacent.
  struct Level {
    Size grid;
    int stride;
    std::vector<float> values;
  };

  /// `input` is the backbone's input size. Throws unless all tensors are feature maps with the same
  /// number of channels.
  FeatureMaps(const std::vector<Tensor>& maps, Size input);

  int channels() const { return channels_; }
  /// Picks the level as a feature pyramid network does. `box` is in the backbone's input pixels.
  const Level& level_for(const Box& box) const;

 private:
  int channels_ = 0;
  std::vector<Level> levels_;  ///< The finest first.
};

/// Fills one item of a head's input from the region's feature maps. `input` must be resolved.
void pool_region(const Region& region, const InputSpec& input, const Tensor& tensor, int item);

}  // namespace npu
