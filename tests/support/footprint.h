// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>

// Measures the threads, descriptors and memory that this process holds.
namespace npu {

inline ptrdiff_t entries_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}
inline ptrdiff_t threads_held() { return entries_in("/proc/self/task"); }
inline ptrdiff_t descriptors_held() { return entries_in("/proc/self/fd"); }

inline double resident_megabytes() {
  long size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return static_cast<double>(resident * sysconf(_SC_PAGESIZE)) / 1e6;
}

}  // namespace npu
