// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/video/video.h>

#include "gst/npu/references.h"
#include "npu/preprocess/layered_frame.h"

namespace npu {

inline Size size_of(const GstVideoInfo& info) { return {info.width, info.height}; }

inline std::optional<double> in_seconds(GstClockTime time) {
  return GST_CLOCK_TIME_IS_VALID(time) ? std::optional(static_cast<double>(time) / GST_SECOND)
                                       : std::nullopt;
}

/// As gst_video_info_from_caps, but DMA_DRM caps give the format that they stand for.
bool read_caps(const GstCaps* caps, GstVideoInfo& info);

Colorimetry colorimetry_of(const GstVideoInfo& info);

/// The same stream as NV12 of that size.
GstVideoInfo nv12_like(const GstVideoInfo& info, Size size);

/// A buffer's pixels, mapped, with its own strides, offsets and crop meta applied.
class MappedFrame {
 public:
  /// Keeps a reference to the buffer. Writing copies memory that is shared with another buffer.
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access);
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;
  ~MappedFrame();

  /// For NV12.
  Image image() const;
  /// For I420, YUY2 and NV21, into a picture of the same size.
  void convert_to(const Image& nv12) const;

 private:
  void find_addresses(int index, Plane& plane) const;

  GstVideoFrame frame_{};
  Buffer buffer_;
  Rect visible_;
  Colorimetry colorimetry_;
};

/// The layer's own memory, with the frame's timestamps. It is read-only, because others see it too.
Buffer buffer_of(const Layer& layer, GstBuffer* frame);

/// An NV12 buffer and the layers that ride on it. The scene keeps the buffer mapped.
std::shared_ptr<const LayeredFrame> map_layered_frame(GstBuffer* buffer, const GstVideoInfo& info);

}  // namespace npu
