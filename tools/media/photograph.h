// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/video/video.h>

#include <string>

#include "gst/npu/references.h"
#include "npu/image/image.h"

namespace npu {

/// A picture file as a frame of full-range NV12.
struct Photograph {
  Buffer buffer;
  GstVideoInfo info;
};

/// A border doubles the width and the height.
enum class Border { none, added };

/// Reads a picture as a viewer shows it: rotated as its EXIF data says, and on white where it is
/// transparent. A picture with a side longer than `longest` is scaled down.
Photograph read_photograph(const std::string& path, Border border = Border::none,
                           int longest = max_side);

/// Red, green and blue, row by row.
struct Colours {
  Size size;
  std::vector<Pixel> pixels;
};

/// Reads exact RGB values, for pictures whose colours are labels.
Colours read_colours(const std::string& path);
void write_png(const std::string& path, const Colours& colours);

}  // namespace npu
