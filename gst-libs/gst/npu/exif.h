// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string_view>

#include "npu/image/orientation.h"

namespace npu {

/// Whether a file that starts with these bytes is a JPEG, PNG or WebP picture.
bool is_picture(std::string_view start);

/// What the EXIF data of such a file says. Unset if it has none, or none about its orientation.
std::optional<Orientation> exif_orientation(std::string_view file);

/// What the `image-orientation` tag says. Unset unless this is a tag event that has one.
std::optional<Orientation> tagged_orientation(GstEvent* event);

}  // namespace npu
