// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

namespace npu {

/// npuinfer's properties. Times are in milliseconds.
struct InferSettings {
  std::string model;
  std::string backend;
  std::string device;
  std::string options;
  int threads = 0;
  int requests = 0;
  int batch_size = 1;
  int batch_timeout = 10;
  int interval = 1;
  bool leaky = false;
  int priority = 0;
  int latency = 0;
  int timeout = 10'000;
  std::string dump_dir;
};

}  // namespace npu
