// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <filesystem>
#include <string>

namespace npu {

/// A private folder that goes when this does, or when a signal ends the process.
class TempFolder {
 public:
  /// In the system's place for such, unless it is given a folder.
  explicit TempFolder(const std::string& parent = "");
  TempFolder(const TempFolder&) = delete;
  ~TempFolder();

  std::string path() const { return folder_; }
  std::string operator/(const std::string& name) const { return folder_ / name; }

 private:
  std::filesystem::path folder_;
  int janitor_ = -1;
};

}  // namespace npu
