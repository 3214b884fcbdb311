// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/base/enum_names.h"

namespace npu {

/// The arithmetic in which a float model runs.
enum class Precision { automatic, float32, bfloat16, int8 };

inline constexpr EnumNames<Precision, 4> precision_names{{"auto", "float32", "bfloat16", "int8"}};

}  // namespace npu
