// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/base/file.h"
#include "npu/publish/json_lines.h"
#include "serve/clips.h"
#include "serve/history_writer.h"
#include "serve/job_thread.h"

namespace npu {

/// The event's `time`, in milliseconds since 1970.
int64_t time_of_event(const StampedEvent& stamped);

/// Owns the data folder, and is the main loop's side of the history, which has a thread of its own.
/// Routes read only the history, so whatever they show is on the disk.
class Journal {
 public:
  /// Gets each event as it comes, and its JSON, which has no crop and no embedding.
  using Announce =
      std::function<void(const CameraConfig&, const StampedEvent&, const std::string&)>;

  Journal(const std::string& folder, Announce announce);

  const std::string& folder() const { return folder_; }
  /// Where npupublish leaves crops until their events are written. Empty if it cannot be written.
  std::string crops_folder() const;

  void configure(const ServiceConfig& config);
  void add(const CameraConfig& camera, const std::string& run, StampedEvent stamped);
  void add(const std::string& camera, Footage footage);
  void set_occupancy(const std::string& camera, const Occupancy& zones) {
    batch_.occupancy[camera] = zones;
  }
  /// Erases these people's visits, unless that has been done for the same record before.
  void add(std::vector<HistoryWriter::Removed> removed);

  /// Call this several times a second.
  void tick();
  /// Writes what waits. The main loop then calls `done`, and error() is up to date.
  void write(std::function<void()> done = [] {});
  /// Runs the main loop until the last write is done. Throws if anything has been lost.
  void finish();

  /// Has the history's thread call `work` with the writer, after what has been asked before. The
  /// main loop then calls `done` with the future of its result.
  template <class Work, class Done>
  void run(Work work, Done done) {
    if (thread_.waiting() >= max_waiting_jobs) throw Error("the history does not answer");
    thread_.run([writer = writer_, job = std::move(work)] { return job(*writer); },
                std::move(done));
  }

  /// Why the history cannot be written, or empty.
  std::string error() const;
  /// A message about a recent jump of the clock, or empty.
  const std::string& clock_notice() const { return status_.clock; }
  uint64_t lost_events() const { return status_.lost_events + unqueued_events_; }
  /// Whether the last write has left something that is to be erased.
  bool has_more_to_erase() const { return status_.waiting_erasures > 0; }
  bool is_cutting_clips() const { return pending_clips_ > 0; }
  History::Summary summary(const std::string& camera) const;

 private:
  static constexpr unsigned max_waiting_jobs = 256;

  const std::string folder_;
  Announce announce_;
  Handle<FILE, close_file> lock_file_;
  HistoryWriter::Batch batch_;
  HistoryWriter::Status status_;
  uint64_t unqueued_events_ = 0;  ///< Dropped because the thread hangs.
  size_t pending_clips_ = 0, pending_writes_ = 0, pending_events_ = 0;
  Clock::time_point last_progress_;
  std::shared_ptr<HistoryWriter> writer_;
  JobThread thread_, muxer_;
};

}  // namespace npu
