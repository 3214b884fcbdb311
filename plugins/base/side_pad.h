// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <atomic>
#include <string>

#include "gst/npu/frame_pool.h"

namespace npu {

/// A request pad for extra pictures, such as layers or crops, with the timestamps of the frames.
/// Only the streaming thread uses it.
class SidePad {
 public:
  SidePad(GstPadTemplate* from, const std::string& name);

  GstPad* pad() const { return pad_.get(); }
  const GstVideoInfo& info() const { return info_; }
  FramePool& pool() { return pool_; }
  /// Whether downstream supports GstVideoMeta, and so accepts any strides.
  bool takes_video_meta() const { return takes_video_meta_; }
  /// Whether the pad is new or newly linked, and so needs start().
  bool needs_caps() const {
    return !gst_pad_has_current_caps(pad()) || gst_pad_needs_reconfigure(pad());
  }

  /// Sends the stream-start and caps events, and the segment if `sink` has one.
  void start(const GstVideoInfo& info, GstPad* sink);
  /// Forwards an event from the sink pad if it concerns every stream, as a flush or EOS does.
  void follow(GstEvent* event);
  void push(Buffer buffer);
  /// Sends a gap event, because there is no picture for this frame.
  void skip(GstBuffer* frame) const;
  /// The flow to report upstream. As in a demuxer, the stream continues while any output accepts
  /// data.
  GstFlowReturn combined_with(GstFlowReturn other) const;

 private:
  ObjectRef<GstPad> pad_;
  GstVideoInfo info_{};
  FramePool pool_;
  bool takes_video_meta_ = false;
  std::atomic<GstFlowReturn> flow_{GST_FLOW_OK};
};

}  // namespace npu
