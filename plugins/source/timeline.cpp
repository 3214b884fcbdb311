// SPDX-License-Identifier: LGPL-2.1-or-later
#include "source/timeline.h"

#include <algorithm>
#include <utility>

namespace npu {
namespace {

/// For a frame whose source gives it none.
constexpr GstClockTime usual_duration = GST_SECOND / 30;

}  // namespace

void SourceTimeline::begin(FeedContent content, bool has_running_times) {
  content_ = content;
  is_resuming_ = last_time_.has_value();
  offset_ = has_running_times ? std::optional<GstClockTimeDiff>(0) : std::nullopt;
  gst_segment_init(&feed_segment_, GST_FORMAT_TIME);
}

Event SourceTimeline::translate(Event event) {
  if (content_ == FeedContent::recording)
    return follow_recording(event.get()) ? std::move(event) : nullptr;
  const bool is_still =
      content_ == FeedContent::picture_file || content_ == FeedContent::http_snapshot;
  switch (event->type) {
    case GST_EVENT_STREAM_START:
      // Each still picture is a stream, because each has its own orientation.
      return !std::exchange(has_begun_, true) || is_still ? std::move(event) : nullptr;
    case GST_EVENT_CAPS: return event;
    case GST_EVENT_TAG: return is_still ? nullptr : std::move(event);
    case GST_EVENT_SEGMENT: {
      gst_event_copy_segment(event.get(), &feed_segment_);
      GstSegment endless;
      gst_segment_init(&endless, GST_FORMAT_TIME);
      return Event(std::exchange(has_segment_, true) ? nullptr : gst_event_new_segment(&endless));
    }
    default: return nullptr;
  }
}

/// Returns whether the event goes on.
bool SourceTimeline::follow_recording(GstEvent* event) {
  if (event->type == GST_EVENT_FLUSH_STOP) {
    last_time_.reset();
    is_resuming_ = false;
  }
  return !is_resuming_ ||
         (event->type != GST_EVENT_STREAM_START && event->type != GST_EVENT_SEGMENT);
}

bool SourceTimeline::stamp(GstBuffer* frame) {
  if (content_ == FeedContent::recording) return stamp_recording(frame);
  if (content_ == FeedContent::picture_file) {
    frame->pts = last_time_ ? *last_time_ + GST_SECOND : 0;
    frame->duration = GST_SECOND;
  } else {
    // Muxers count in ticks of about this length, and refuse two frames at one time.
    frame->pts = std::max(camera_time(frame->pts), last_time_ ? *last_time_ + GST_MSECOND : 0);
    // A recording would leave out its last frame if that had no duration.
    if (frame->duration == 0 || !GST_BUFFER_DURATION_IS_VALID(frame))
      frame->duration = usual_duration;
  }
  frame->dts = GST_CLOCK_TIME_NONE;
  last_time_ = frame->pts;
  return true;
}

bool SourceTimeline::stamp_recording(GstBuffer* frame) {
  if (!GST_BUFFER_PTS_IS_VALID(frame)) frame->pts = after_last_frame();
  if (is_resuming_ && frame->pts <= last_time_) return false;
  is_resuming_ = false;
  last_time_ = frame->pts;
  last_duration_ = frame->duration;
  return true;
}

GstClockTime SourceTimeline::camera_time(GstClockTime pts) {
  GstClockTime now = gst_element_get_current_running_time(source_);
  if (!GST_CLOCK_TIME_IS_VALID(now)) now = after_last_frame();
  const bool has_times = content_ == FeedContent::camera || content_ == FeedContent::playlist;
  if (!has_times || feed_segment_.format != GST_FORMAT_TIME) return now;
  const GstClockTime own = gst_segment_to_running_time(&feed_segment_, GST_FORMAT_TIME, pts);
  if (!GST_CLOCK_TIME_IS_VALID(own)) return now;
  const bool has_gone_back =
      offset_ && last_time_ && GST_CLOCK_DIFF(own + *offset_, *last_time_) > GST_SECOND;
  if (!offset_ || has_gone_back) offset_ = GST_CLOCK_DIFF(own, std::max(now, after_last_frame()));
  return own + *offset_;
}

GstClockTime SourceTimeline::after_last_frame() const {
  if (!last_time_) return 0;
  return *last_time_ + (GST_CLOCK_TIME_IS_VALID(last_duration_) ? last_duration_ : usual_duration);
}

}  // namespace npu
