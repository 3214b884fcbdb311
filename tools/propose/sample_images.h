// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "models/samples.h"
#include "npu/preprocess/layered_frame.h"

namespace npu {

/// An input for the model: a whole picture, or an object that a detector found in one.
struct SampleImage {
  std::shared_ptr<const LayeredFrame> picture;
  Region region;
};

/// Reads at most `options.count` images. Pictures are scaled down to the side `longest`.
std::vector<SampleImage> read_sample_images(const SampleOptions& options, int longest,
                                            Report& report);

}  // namespace npu
