// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <deque>
#include <set>

#include "npu/base/clock.h"
#include "npu/base/file.h"
#include "npu/base/json.h"
#include "npu/publish/history.h"
#include "serve/clips.h"
#include "serve/job_thread.h"

namespace npu {

/// The event's `time`, in milliseconds since 1970.
int64_t time_of_event(const Json& event);

/// Owns the data folder, and takes events and clips to its history. They wait in memory while the
/// disk is full. Routes read only the history, so whatever they show is on the disk.
class Journal {
 public:
  /// `announce` gets each event as it comes, without its crop and embedding.
  Journal(const std::string& folder, std::function<void(const std::string&)> announce);

  const std::string& folder() const { return folder_; }
  /// Where npupublish leaves crops until add() takes them.
  std::string crops_folder() const { return folder_ + "/incoming"; }

  void add(const CameraConfig& camera, const std::string& run, Json event);
  void add(const std::string& camera, Footage footage);
  /// Erases a person's visits, and those still going on once they end.
  void removed(const std::string& person);
  /// Notes that the visitor of an event has been enrolled.
  void assign(int64_t event, const std::string& person);
  void note_gallery(const std::string& person, const std::string& gallery);

  /// Writes what waits, at most twice a second unless `at_once` is set.
  void commit(const Retention& keep, bool at_once = false);
  /// Why the last write failed, or empty.
  const std::string& error() const { return error_; }
  uint64_t lost_events() const { return lost_events_; }
  bool is_cutting_clips() const { return clips_in_work_ > 0; }

  History& history() { return *history_; }
  const History::Summary& summary(const std::string& camera);
  const std::map<std::string, std::string>& people();

 private:
  /// What has been read from the history since its events last changed.
  struct Cache {
    std::map<std::string, History::Summary> summaries;
    std::optional<std::map<std::string, std::string>> people;
  };

  void write(const Retention& keep);
  void write_clips();
  void forget_removed();

  const std::string folder_;
  std::function<void(const std::string&)> announce_;
  Handle<FILE, close_file> lock_file_;
  std::unique_ptr<History> history_;
  Cache cache_;
  std::vector<History::Event> events_;
  std::deque<History::Clip> clips_;
  size_t waiting_bytes_ = 0;
  std::map<std::string, int64_t> removed_;  ///< When each person was removed.
  std::set<std::string> to_forget_;
  /// By camera, the time of the last erased event.
  std::map<std::string, int64_t> last_forgotten_;
  std::string error_;
  uint64_t lost_events_ = 0;
  int clips_in_work_ = 0, failures_of_clip_ = 0;
  Clock::time_point next_write_, next_pruning_;
  JobThread muxer_;
};

}  // namespace npu
