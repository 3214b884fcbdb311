// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/video/video.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/element_base.h"
#include "base/side_pad.h"
#include "base/source_picture.h"
#include "gst/npu/frame.h"
#include "gst/npu/metas.h"
#include "gst/npu/queries.h"
#include "npu/base/clock.h"
#include "npu/base/stream_clock.h"

GST_DEBUG_CATEGORY_EXTERN(npu_debug);
#define GST_CAT_DEFAULT npu_debug

namespace npu {

/// An element that passes each frame from its sink pad to its source pad. An exception from a
/// subclass becomes a bus error. Unless a comment says otherwise, methods run on the streaming
/// thread, or while the element is not streaming.
class Element : public ElementBase {
 public:
  explicit Element(GstElement* self);

  /// Releases all state, so that the element can start again as if it were new.
  virtual void stop() {}
  /// Forgets the frames before a flush.
  virtual void flush() {}
  /// Handles one frame. The buffer's metas are writable.
  virtual void process(GstBuffer* /*buffer*/) {}

  // For elements that do more than process().
  virtual GstFlowReturn chain(Buffer buffer);
  virtual bool sink_event(Event event);
  /// These four run on any thread.
  virtual bool src_event(Event event);
  virtual bool sink_query(GstQuery* query);
  virtual bool src_query(GstQuery* query);
  virtual void activate(bool /*active*/) {}
  /// Throws if the element could not work on frames of that size. It runs on any thread.
  virtual void check_frame_size(Size /*size*/) const {}

  // GStreamer's callbacks call these methods.
  GstStateChangeReturn change_state(GstStateChange change) final;
  GstFlowReturn on_buffer(Buffer buffer);
  bool on_sink_event(Event event);
  /// Returns null if the name is taken. Adding a pad makes the element apply its settings again.
  GstPad* add_side_pad(GstPadTemplate* from, const std::string& name);
  void remove_side_pad(GstPad* pad);

  /// Calls `work`, and returns false if it threw. Only the first error since starting is posted.
  template <class Work>
  bool guard(const Work& work) noexcept {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      fail(error);
      return false;
    }
  }

 protected:
  // ElementWith implements these two.
  virtual void apply_settings(bool is_starting) = 0;
  virtual void commit_changes(GstBuffer* frame) = 0;
  /// Each frame waits here first. Returns false if a flush or a stop ended the wait.
  virtual bool wait_until_ready() { return true; }

  /// Throws unless the elements downstream can go on if the output changes to NV12 of that size.
  void check_new_size(Size size);

  GstPad* sink_pad() const { return sink_; }
  GstPad* src_pad() const { return src_; }
  const GstVideoInfo& info() const { return info_; }

  bool failed() const { return failed_; }

  std::vector<std::shared_ptr<SidePad>> side_pads() const;
  /// Pushes on the source pad. Returns that pad's flow combined with the flows of the side pads.
  GstFlowReturn push(Buffer buffer);

  UpstreamMetas upstream_metas();
  /// Whether the source is live, as a camera is.
  bool live();
  /// Returns GST_CLOCK_TIME_NONE, the largest value, if the buffer has no running time.
  GstClockTime running_time_of(GstBuffer* buffer) const;
  /// How far the pipeline's clock is past that running time, if both are known. For a live frame,
  /// it is the time since its capture. Any thread may call this.
  std::optional<Clock::duration> time_since(GstClockTime running_time) const;
  /// The time on a clock that survives bad timestamps. Call this once for each frame.
  FrameTime time_of_frame(GstBuffer* buffer);

  /// The frame's results. Throws if an element upstream lost them, or may have misplaced them.
  Results results_of(GstBuffer* buffer);
  /// For an element that can do without the earlier results. It only warns if they were lost.
  Results results_so_far(GstBuffer* buffer);
  const SourcePicture& source_picture();
  /// Throws if a model would not see the frames upright.
  void require_upright();
  /// How a detector is to search the frames for a blur that has these needs.
  Search search_for(const BlurNeeds& needs);
  /// Throws if `select` has a label that no object can have, such as a misspelt one. If a detector
  /// that gave it was replaced while playing, it only warns.
  void check_labels(const Selection& select, const Results& results,
                    const std::string& external_labels);
  /// Writes to GStreamer's log, and not to the bus. Any thread may call it.
  void log_warning(const std::string& text) const {
    GST_WARNING_OBJECT(self(), "%s", text.c_str());
  }
  /// Posts a warning on the bus. Any thread may call it.
  void warn(const std::string& message, ErrorKind kind = ErrorKind::unspecified);
  void warn_once(const std::string& message, ErrorKind kind = ErrorKind::unspecified);
  /// For a problem that comes and goes. Warns unless `warning` is empty or the same as in the last
  /// call. Posts the element message `npu-warning-ended` when the last warning no longer holds.
  void warn_of_change(const std::string& warning);

 private:
  bool on_start();
  void on_stop();
  bool lost_results(GstBuffer* buffer);
  Turns turns_to_search();
  void fail(const std::exception& error);

  GstPad* sink_;
  GstPad* src_;
  GstVideoInfo info_{};
  GstSegment segment_{};
  StreamClock clock_;
  std::optional<UpstreamMetas> upstream_metas_;
  std::optional<bool> live_;
  std::optional<SourcePicture> source_picture_;
  std::shared_ptr<const ScalerFinder> scalers_;
  std::string last_warning_;
  std::set<std::string> checked_labels_;  ///< Those that check_labels() has accepted.
  std::atomic<bool> pads_changed_{false};
  std::atomic<bool> failed_{false};
  mutable std::mutex lock_;  // Guards the rest.
  std::set<std::string> warned_;
  std::vector<std::shared_ptr<SidePad>> side_pads_;
};

/// Copies the sticky events of `from`, such as caps, to `to`. Leaves out those of type `except`.
void copy_sticky_events(GstPad* from, GstPad* to, GstEventType except = GST_EVENT_UNKNOWN);

}  // namespace npu
