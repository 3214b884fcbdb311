// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/image/image.h"

// Converts the formats of webcams and software decoders to NV12 of the same size and colorimetry.
namespace npu {

void from_i420(const Plane& y, const Plane& u, const Plane& v, const Image& nv12);
void from_nv21(const Plane& y, const Plane& vu, const Image& nv12);
/// Chroma is the mean of each pair of rows.
void from_yuy2(const Plane& packed, const Image& nv12);

}  // namespace npu
