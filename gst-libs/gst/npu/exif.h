// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string_view>

#include "npu/image/orientation.h"

namespace npu {

bool is_jpeg_file(std::string_view start);
bool is_tiff_file(std::string_view start);
/// Whether a file that starts with these bytes is a JPEG, PNG, WebP, TIFF or BMP picture.
bool is_picture(std::string_view start);

/// Whether this is a JPEG that ends before its picture does. Decoders fill the rest with grey.
bool is_truncated_jpeg(std::string_view bytes);

/// How the picture in such a file is stored, by its EXIF data. Unset if that does not say.
std::optional<Orientation> exif_orientation(std::string_view file);

/// What the `image-orientation` tag says. Unset unless this is a tag event that has one.
std::optional<Orientation> tagged_orientation(GstEvent* event);

}  // namespace npu
