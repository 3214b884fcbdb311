// SPDX-License-Identifier: LGPL-2.1-or-later
// For scripts/fuzz, which names the target in FUZZ_TARGET.
#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const target = std::getenv("FUZZ_TARGET");
  npu::fuzz(target ? target : "", {reinterpret_cast<const char*>(data), size});
  return 0;
}
