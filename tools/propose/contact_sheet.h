// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/results/results.h"
#include "propose/sample_images.h"

namespace npu {

/// Saves a PNG file with each image and its results, as npuoverlay draws them.
void write_contact_sheet(const std::string& path,
                         const std::vector<std::pair<SampleImage, Results>>& images);

}  // namespace npu
