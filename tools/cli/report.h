// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "npu/base/json.h"

namespace npu {

using Rows = std::vector<std::vector<std::string>>;

/// The alignment of the columns after the first.
enum class Figures { left, right };

/// A table as lines of text.
std::string aligned(const Rows& rows, Figures figures);

/// A share as text, such as "12.5%". The share of nothing, which is not finite, is a dash.
std::string as_percentage(double share, int digits = 1);

/// These print on standard error, for code that has no Report.
void print_note(const std::string& message);
void print_warning(const std::string& message);

/// Everything that a command prints. Its result goes to standard output, as text or as JSON. Errors
/// and progress go to standard error.
class Report {
 public:
  explicit Report(bool as_json) : as_json_(as_json) {}

  /// The result that --json prints.
  Json& json() { return json_; }
  /// Prints a line of the text result. Does nothing with --json.
  void line(const std::string& text);
  void table(const Rows& rows, Figures figures = Figures::left);

  bool on_terminal() const;
  /// Shows text on a terminal until something else is printed.
  void live(const std::string& text);
  /// Shown on a terminal only. `total` may be 0 if it is not known.
  void progress(const std::string& what, uint64_t done, uint64_t total);
  /// Prints a line about the work on standard error, with --json too.
  void note(const std::string& message);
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
