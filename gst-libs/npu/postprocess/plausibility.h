// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <string>

#include "npu/results/results.h"

namespace npu {

/// A decoder of the wrong family often accepts a model's shapes. Returns the reason why `objects`
/// look wrongly decoded, or an empty string. Their boxes are in pixels of an input of size `input`.
std::string why_implausible(std::span<const Object> objects, Size input);

}  // namespace npu
