// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>

#include "npu/results/results.h"

/// The C API's object. It is a copy, so it does not keep the frame or its results alive.
struct _GstNpuObject {
  std::shared_ptr<const npu::Object> shared;
};
