// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <atomic>
#include <string>

#include "gst/npu/frame_pool.h"

namespace npu {

/// A request pad that gives other pictures than the frames, on the frames' own timeline. The
/// streaming thread alone uses it.
class SidePad {
 public:
  SidePad(GstPadTemplate* from, const std::string& name);

  GstPad* pad() const { return pad_.get(); }
  const GstVideoInfo& info() const { return info_; }
  FramePool& pool() { return pool_; }
  /// Whether downstream takes any strides.
  bool takes_video_meta() const { return takes_video_meta_; }
  /// Whether it is new or was linked anew, and so wants start() again.
  bool needs_caps() const {
    return !gst_pad_has_current_caps(pad()) || gst_pad_needs_reconfigure(pad());
  }

  /// Sends the start of the stream, the caps, and the segment if `sink` has had one.
  void start(const GstVideoInfo& info, GstPad* sink);
  /// Passes on those of the sink pad's events that concern every stream.
  void follow(GstEvent* event);
  void push(Buffer buffer);
  /// Says that there is nothing for this frame.
  void skip(GstBuffer* frame) const;
  /// The flow to report upstream. As in a demuxer, one output that still takes data keeps it
  /// coming.
  GstFlowReturn combined_with(GstFlowReturn other) const;

 private:
  ObjectRef<GstPad> pad_;
  GstVideoInfo info_{};
  FramePool pool_;
  bool takes_video_meta_ = false;
  std::atomic<GstFlowReturn> flow_{GST_FLOW_OK};
};

}  // namespace npu
