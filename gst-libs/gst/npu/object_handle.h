// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>

#include "npu/results/results.h"

/// The C API's object. It shares its frame's results, and none of the pixels.
struct _GstNpuObject {
  std::shared_ptr<const npu::Object> shared;
};
