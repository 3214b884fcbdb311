// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/video/video.h>

#include <string>
#include <vector>

#include "gst/npu/references.h"
#include "npu/image/image.h"

namespace npu {

/// A picture as a frame of NV12.
struct Photograph {
  Buffer buffer;
  GstVideoInfo info;
};

/// Red, green and blue, row by row.
struct Colours {
  Size size;
  std::vector<Pixel> pixels;
};

/// Reads a picture as a viewer shows it: rotated as its EXIF data says, and on white where it is
/// transparent. A picture with a side longer than `longest` is scaled down.
Colours read_colours(const std::string& path, int longest = max_side);
void write_png(const std::string& path, const Colours& colours);

Photograph to_frame(const Colours& colours);
Colours colours_of(const Photograph& frame);

/// Resamples with the bicubic filter of most picture editors.
Colours resized(const Colours& colours, Size size);
/// The picture in the middle of a grey one that is twice as wide and high.
Colours with_border(const Colours& colours);
/// The picture as it comes back from a JPEG of that quality, from 1 to 100.
Colours through_jpeg(const Colours& colours, int quality);

}  // namespace npu
