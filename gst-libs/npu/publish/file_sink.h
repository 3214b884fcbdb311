// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <atomic>

#include "npu/publish/sink.h"

namespace npu {

/// A file of lines that several writers can share without their lines being interleaved.
class FileSink : public LineSink {
 public:
  /// "-" is standard output.
  FileSink(std::string path, const Options& options);
  FileSink(const FileSink&) = delete;
  FileSink& operator=(const FileSink&) = delete;
  ~FileSink() override;

  /// The first line empties the file, unless it is to be appended to or has another writer. So a
  /// pipeline that fails to start leaves the last run's results alone.
  void write(std::string_view line) override;
  Status status() const override { return {.delivered = lines_}; }

 private:
  void claim() const;
  void put(std::string_view line) const;

  std::string path_;
  bool append_;
  bool claimed_ = false;
  int descriptor_;
  std::atomic<uint64_t> lines_{0};
};

}  // namespace npu
