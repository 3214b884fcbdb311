// SPDX-License-Identifier: LGPL-2.1-or-later
// A back end from another release, which the core must refuse.
#include "npu/runtime/runtime.h"

extern "C" const npu::Module* gst_npu_module() {
  static constexpr npu::Module module{"0.0.0", nullptr};
  return &module;
}
