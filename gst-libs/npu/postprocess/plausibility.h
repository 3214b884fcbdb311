// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <string>

#include "npu/results/results.h"

namespace npu {

/// A decoder of the wrong family often fits a model's shapes. This says what gives that away in its
/// objects, which are in pixels of an input of that size; or nothing.
std::string why_implausible(std::span<const Object> objects, Size input);

}  // namespace npu
