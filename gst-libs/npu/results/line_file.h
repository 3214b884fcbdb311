// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <string_view>

namespace npu {

/// A file of lines that several writers can share without mixing theirs up.
class LineFile {
 public:
  struct Options {
    bool append = false;
    bool secret = false;  ///< A new file is for its owner alone.
  };

  /// "-" is standard output.
  LineFile(std::string path, Options options);
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;
  ~LineFile();

  /// The first line empties the file, unless it is to be appended to or has another writer. So a
  /// pipeline that fails to start leaves the last run's results alone.
  void write(std::string_view line);

 private:
  void claim() const;

  std::string path_;
  bool append_;
  bool claimed_ = false;
  int descriptor_;
};

}  // namespace npu
