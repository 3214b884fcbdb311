// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <atomic>
#include <deque>
#include <mutex>

#include "npu/profile/recorder.h"

namespace npu {

/// A buffer that has gone into an element. The pointers are only ever compared.
struct Arrival {
  const GstPad* pad = nullptr;
  const GstBuffer* buffer = nullptr;
  const GstMemory* memory = nullptr;
  size_t size = 0;
  GstClockTime pts = GST_CLOCK_TIME_NONE;
  GstClockTime running_time = GST_CLOCK_TIME_NONE;  ///< Set only where buffers are regrouped.
  Clock::time_point time;
  size_t depth = 0;  ///< Buffers that were in the element already.
  std::shared_ptr<FrameTrace> trace;
};

/// GST_CLOCK_TIME_NONE if it has none.
GstClockTime running_time_on(GstPad* pad, GstClockTime pts);

/// A pipeline's last pause, whose length is nobody's fault.
struct PauseInterval {
  std::atomic<Clock::time_point> began{}, ended{};

  /// Of the pipeline that holds the element.
  static std::shared_ptr<PauseInterval> of(GstElement* element);
  bool lasts() const { return began.load() > ended.load(); }
  Clock::duration part_since(Clock::time_point time) const {
    return std::max(ended.load() - std::max(time, began.load()), Clock::duration());
  }
};

/// What the tracer knows of an element: its habits, and the buffers inside it. Safe to use from any
/// thread.
class TracedElement {
 public:
  enum class Role { other, sink, infer, postproc };

  using Pointer = std::shared_ptr<TracedElement>;

  /// The result may outlive the element, which a pad probe can remove in the middle of a push. Only
  /// its record, role, pause and flags may be read then.
  /// Null for a bin, and once the recorder is full.
  static Pointer of(GstObject* object, Recorder& recorder);
  /// Null if no buffer has come near the element.
  static Pointer known(GstObject* object);

  TracedElement(GstElement* element, ElementRecord& record);
  ~TracedElement();

  const PauseInterval& pause() const { return *pause_; }
  ElementRecord& record() const { return record_; }
  Role role() const { return role_; }
  /// Whether it passes buffers on one for one, so that a gap means a drop.
  bool in_order() const { return in_order_; }

  /// Notes a buffer on its way in.
  Arrival enter(GstPad* pad, GstBuffer* buffer, Clock::time_point now,
                std::shared_ptr<FrameTrace> trace);
  /// The arrival that an output was made from, if one is known. It is no longer inside.
  std::optional<Arrival> release(GstPad* pad, GstBuffer* output);
  /// Drops the arrivals at that pad, or at all if it is null.
  void forget(const GstPad* pad);
  /// Nothing more will come out, so what is still inside was dropped.
  void count_remaining_as_dropped();
  void count_drops(uint64_t count);

  /// How much of a call that begins now is a wait for the clock; Clock::duration::max() if that
  /// cannot be told.
  Clock::duration clock_wait(GstPad* pad, GstBuffer* buffer) const;
  /// How long ago a live source captured this output; zero for any other element.
  Clock::duration age_of(GstPad* pad, GstBuffer* output) const;

  /// Whether buffers leave it on another thread than they came on.
  std::atomic<bool> has_thread{false};
  /// Nanoseconds of processor time that such an element spent taking buffers in, since its last
  /// output.
  std::atomic<int64_t> intake_cpu{0};

 private:
  std::optional<Arrival> release_mixed(GstPad* pad, GstBuffer* output);

  GstElement* element_;
  ElementRecord& record_;
  std::shared_ptr<PauseInterval> pause_;
  Role role_ = Role::other;
  bool in_order_;
  bool mixes_;
  bool paces_ = false;  ///< It is no sink, but holds buffers back for the clock.

  std::mutex lock_;  // Guards the arrivals.
  std::deque<Arrival> inside_;
};

}  // namespace npu
