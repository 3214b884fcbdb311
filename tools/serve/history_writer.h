// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <deque>

#include "npu/gallery/gallery.h"
#include "serve/config.h"
#include "serve/history_clock.h"

namespace npu {

/// Takes events, clips and erasures to the history. They wait in memory while it cannot be written.
/// Only the history's thread uses it.
class HistoryWriter {
 public:
  static constexpr size_t max_waiting_events = 50'000;

  struct Event {
    History::Event row;
    std::string crop_file;
    bool ends_visit = false;
    Clock::time_point arrival = Clock::now();
  };
  /// A person whose visits are to be erased.
  struct Removed {
    Removal record;  ///< It has no id if no gallery has it.
    bool is_enrolled_again = false;
    bool is_in_other_gallery = false;  ///< The visits under that name may be from there, and stay.
  };
  /// What has come since the last write, and the settings.
  struct Batch {
    std::vector<Event> events;
    std::vector<History::Clip> clips;
    std::vector<Removed> removed;
    std::map<std::string, Occupancy> occupancy;  ///< By camera.
    Retention keep;
    std::vector<std::string> cameras;
    bool is_last = false;
  };
  struct Status {
    std::string error;  ///< Why the last write failed, or empty.
    std::string clock;  ///< See HistoryClock::jump_notice().
    std::map<std::string, History::Summary> summaries;
    uint64_t lost_events = 0;
    size_t waiting_events = 0, waiting_clips = 0, waiting_erasures = 0;
    bool has_more = false;  ///< It has stopped pruning only to let others have the thread.
  };

  explicit HistoryWriter(std::string path) : path_(std::move(path)) {}

  /// Does not throw.
  Status write(Batch batch);

  /// Opens the history if need be.
  History& history();
  /// Notes that the visitor of an event has been enrolled.
  void assign(int64_t event, const std::string& person);
  /// The next write erases it, and the rest of it once that has come.
  void queue_erasure(const std::string& visit);

 private:
  void take(Event event);
  void store(const Batch& batch);
  void queue_erasures_for_removals();
  void erase_visits();
  void prune(const Retention& keep);
  void write_occupancy();
  void write_events();
  void write_clips();

  const std::string path_;
  std::unique_ptr<History> history_;
  std::optional<HistoryClock> clock_;
  std::optional<History::ClockRecord> stored_clock_;  ///< As it was last read or written.
  Status status_;
  bool has_changed_ = true, is_clock_due_ = false;
  Clock::time_point next_pruning_;

  std::vector<Event> events_;
  std::map<std::string, Occupancy> occupancy_;
  std::deque<History::Clip> clips_;
  size_t waiting_bytes_ = 0;
  int clip_failures_ = 0;

  std::vector<Removed> removed_;
  std::set<std::string> to_erase_;
  /// The removals whose visits are in `to_erase_` or gone, until the history has their ids.
  std::vector<std::string> unrecorded_removals_;
  /// The visits whose end is not yet on the disk, and whether each is to be erased.
  std::map<std::string, bool> unfinished_;
  /// When each person was removed, by the hash of their name.
  std::map<std::string, Clock::time_point> removal_times_;
  /// The visits that were erased lately, which a clip that is still being cut may show.
  std::deque<std::pair<Clock::time_point, History::Span>> erased_;
};

}  // namespace npu
