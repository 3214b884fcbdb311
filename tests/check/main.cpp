// SPDX-License-Identifier: LGPL-2.1-or-later
#include <gst/gst.h>
#include <gtest/gtest.h>

int main(int count, char** arguments) {
  testing::InitGoogleTest(&count, arguments);
  const char* models = g_getenv("TINY_MODELS");
  if (!models) {
    std::cerr << "Run this through `meson test`, which says where the tiny models are.\n";
    return 1;
  }
  g_setenv("GST_NPU_MODEL_PATH", models, TRUE);
  gst_init(&count, &arguments);
  const int status = RUN_ALL_TESTS();
  gst_deinit();  // The leaks tracer reports now.
  return status;
}
