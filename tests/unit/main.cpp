// SPDX-License-Identifier: LGPL-2.1-or-later
#include <glib.h>
#include <gtest/gtest.h>

#include "npu/simd/kernels.h"

int main(int count, char** arguments) {
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
  testing::InitGoogleTest(&count, arguments);
  for (const npu::Kernels* set : npu::supported_kernels())
    std::cout << "kernels: " << set->name << '\n';
  return RUN_ALL_TESTS();
}
