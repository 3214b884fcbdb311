// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <set>
#include <utility>

#include "serve/history_writer.h"
#include "serve/job_thread.h"

namespace npu {

/// Everybody whose removal the gallery has recorded.
std::vector<HistoryWriter::Removed> removed_from(Gallery& gallery);

/// The names and removals in a gallery. A thread reads them, so that a server that is away holds up
/// nothing. Only the main loop calls the public methods.
class People : public std::enable_shared_from_this<People> {
 public:
  explicit People(std::string gallery) : location_(std::move(gallery)) {}

  /// Has the gallery read again if it has changed. Call this about twice a second.
  void poll();

  const std::set<std::string>& names() const { return names_; }
  /// Why the gallery cannot be read, or empty.
  std::string error() const;
  /// Whether the gallery has been read, or found not to exist yet.
  bool has_been_checked() const { return has_been_checked_; }
  /// The removals that have been read since the last call.
  std::vector<HistoryWriter::Removed> take_removals() { return std::exchange(removals_, {}); }

 private:
  struct Contents {
    std::set<std::string> names;
    std::vector<HistoryWriter::Removed> removals;
  };

  std::optional<Contents> read_if_changed();
  void take(std::future<std::optional<Contents>> answer);

  const std::string location_;
  std::set<std::string> names_;
  std::vector<HistoryWriter::Removed> removals_;
  std::string error_;
  bool has_been_checked_ = false, is_reading_ = false;
  Clock::time_point last_answer_ = Clock::now();
  JobThread thread_;
  // Only the thread uses these two.
  std::unique_ptr<Gallery> gallery_;
  Gallery::Revision last_revision_;
};

}  // namespace npu
