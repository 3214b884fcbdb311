// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "npu/profile/histogram.h"
#include "npu/runtime/inference.h"

namespace npu {

/// How long something was in use, from stretches that may overlap and come a little out of order.
class BusyTime {
 public:
  void add(Clock::time_point start, Clock::time_point end);
  Clock::duration total() const;

 private:
  Clock::duration settled_{};
  std::map<Clock::time_point, Clock::time_point> latest_;  ///< Apart from each other.
};

/// The figures of one element. Its lock guards them all.
struct ElementRecord {
  size_t index = 0;
  std::mutex lock;
  ElementProfile profile;  ///< But for what the next fields give.
  Histogram own, queued, blocked;
  std::set<size_t> feeds;
  int requests = 1;
  bool retired = false;  ///< Its element is gone.
  // Of a sink.
  Histogram age;
  Timeline timeline;
  Clock::time_point first_arrival, last_arrival;
};

/// Gathers a process's profile, in memory that does not grow with the frames. Safe to use from any
/// thread.
class Recorder {
 public:
  /// It keeps the last `recent_frames` whole, besides the slowest.
  explicit Recorder(size_t recent_frames) : recent_frames_(recent_frames) {}

  /// An element goes on with the figures of a retired one of the same `path`. Null once
  /// there are too many.
  ElementRecord* record(const std::string& path, const ElementProfile& names);
  /// Milliseconds since the first stage.
  double since_start(Clock::time_point time) const { return milliseconds(time - start_); }

  void add_inferences(const Inferences& inferences);
  void add_decoding(const Model& model, Clock::duration time);
  void add_arrival(ElementRecord& sink, Clock::duration age, Clock::time_point now);
  void add_frame(FrameProfile frame);

  bool empty() const;
  Profile snapshot() const;

 private:
  struct ModelRecord {
    ModelCost cost;
    Histogram waiting, preparing, running, decoding;
    BusyTime busy;
  };
  using ModelKey = std::pair<std::string, std::string>;  ///< Name and device.

  void add_elements(Profile& profile) const;
  void add_models(Profile& profile) const;

  const size_t recent_frames_;
  Clock::time_point start_;  ///< Set once, before any stage is handed out.
  Clock::duration cpu_at_start_{};

  mutable std::mutex lock_;  // Guards the rest; taken before a stage's.
  std::vector<std::unique_ptr<ElementRecord>> records_;
  std::multimap<std::string, ElementRecord*> by_path_;
  uint64_t left_out_ = 0;
  std::map<ModelKey, ModelRecord> models_;
  std::map<std::string, BusyTime> devices_;
  Histogram end_to_end_;
  std::vector<FrameProfile> slowest_;
  std::deque<FrameProfile> recent_;
};

/// One frame on its way. Whoever holds the frame shares this, and the last to let go hands it to
/// the recorder. Safe to use from any thread.
class FrameTrace {
 public:
  FrameTrace(Recorder& recorder, Clock::time_point captured, double pts);
  FrameTrace(const FrameTrace&) = delete;
  ~FrameTrace();

  Clock::time_point captured() const { return captured_; }
  void add(const Step& step);
  void add_crops(size_t crops);
  /// Of a frame that comes in several packets, the first counts.
  void arrive(ElementRecord& sink, Clock::time_point now, Clock::duration paused = {});

 private:
  Recorder& recorder_;
  const Clock::time_point captured_;
  std::mutex lock_;  // Guards the rest.
  std::vector<const ElementRecord*> reached_;
  FrameProfile frame_;
};

}  // namespace npu
