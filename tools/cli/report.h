// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "npu/base/json.h"

namespace npu {

using Rows = std::vector<std::vector<std::string>>;

/// Which way the columns after the first are set.
enum class Figures { left, right };

/// A table as lines of text.
std::string aligned(const Rows& rows, Figures figures);

/// For code that has no report at hand.
void print_warning(const std::string& message);

/// All that a command prints. Its result goes to standard output, as text or as JSON; faults and
/// progress go to standard error.
class Report {
 public:
  explicit Report(bool as_json) : as_json_(as_json) {}

  /// The result for programs.
  Json& json() { return json_; }
  /// The result for people.
  void line(const std::string& text);
  void table(const Rows& rows, Figures figures = Figures::left);

  bool on_terminal() const;
  /// Lines that stay on a terminal until the next thing is printed.
  void live(const std::string& text);
  /// Shown on a terminal only. `total` may be 0 if it is not known.
  void progress(const std::string& what, uint64_t done, uint64_t total);
  void warning(const std::string& message);
  void fault(const std::string& message);
  /// Returns false if standard output could not be written.
  bool close();

 private:
  void clear_progress();

  bool as_json_;
  Json json_ = Json::object();
  size_t live_lines_ = 0;
  std::chrono::steady_clock::time_point last_progress_;
};

}  // namespace npu
