// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace npu {

using Json = nlohmann::ordered_json;

/// All that a command prints. Its result goes to standard output, as text or as JSON; faults and
/// progress go to standard error.
class Report {
 public:
  explicit Report(bool as_json) : as_json_(as_json) {}

  /// The result for programs.
  Json& json() { return json_; }
  /// The result for people.
  void line(const std::string& text);
  void table(const std::vector<std::vector<std::string>>& rows);

  /// Shown on a terminal only. `total` may be 0 if it is not known.
  void progress(const std::string& what, uint64_t done, uint64_t total);
  void fault(const std::string& message);
  /// Returns false if standard output could not be written.
  bool close();

 private:
  void clear_progress();

  bool as_json_;
  Json json_ = Json::object();
  bool showing_progress_ = false;
  std::chrono::steady_clock::time_point last_progress_;
};

}  // namespace npu
