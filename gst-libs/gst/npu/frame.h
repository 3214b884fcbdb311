// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/video/video.h>

#include "gst/npu/references.h"
#include "npu/preprocess/layered_frame.h"

namespace npu {

inline Size size_of(const GstVideoInfo& info) { return {info.width, info.height}; }

/// The width of a pixel over its height.
inline double pixel_aspect_of(const GstVideoInfo& info) {
  return info.par_n > 0 && info.par_d > 0 ? static_cast<double>(info.par_n) / info.par_d : 1;
}

inline std::optional<double> in_seconds(GstClockTime time) {
  return GST_CLOCK_TIME_IS_VALID(time) ? std::optional(static_cast<double>(time) / GST_SECOND)
                                       : std::nullopt;
}

/// Like gst_video_info_from_caps(), but converts DMA_DRM caps to the pixel format that they name.
bool read_caps(const GstCaps* caps, GstVideoInfo& info);

/// Throws for the caps with which Rockchip's decoders mark compressed frames as NV12.
void refuse_compressed_frames(const GstCaps* caps);

/// Returns `info` with the format NV12 and the given size.
GstVideoInfo nv12_like(const GstVideoInfo& info, Size size);

/// A buffer's pixels, mapped, with its own strides, offsets and crop meta applied.
class MappedFrame {
 public:
  /// Keeps a reference to the buffer. Writing copies memory that is shared with another buffer.
  MappedFrame(GstBuffer* buffer, const GstVideoInfo& info, GstMapFlags access);
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;
  ~MappedFrame();

  /// The frame must be NV12.
  Image image() const;
  /// Converts an I420, YUY2 or NV21 frame into a picture of the same size.
  void convert_to(const Image& nv12) const;

 private:
  void find_addresses(int index, Plane& plane) const;

  GstVideoFrame frame_{};
  Buffer buffer_;
  Rect visible_;
  Colorimetry colorimetry_;
};

/// Wraps the layer's memory in a buffer with the frame's timestamps. The memory is shared, so it is
/// read-only.
Buffer buffer_of(const Layer& layer, GstBuffer* frame);

/// Maps an NV12 buffer, with the layers attached to it. The result keeps the buffer mapped.
std::shared_ptr<const LayeredFrame> map_layered_frame(GstBuffer* buffer, const GstVideoInfo& info);

}  // namespace npu
