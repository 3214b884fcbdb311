// SPDX-License-Identifier: LGPL-2.1-or-later
// Usage: board-camera 'npupyramid ! npuinfer model=... ! npupostproc ! npupublish ! fakesink'
//
// Feeds a pipeline from a camera that bypasses V4L2. Each frame goes in by its physical address,
// with no copy, and returns to the camera when the last element has let go of it.
#include "board_camera.h"

#include <gst/app/app.h>
#include <gst/npu/npu.h>
#include <gst/video/video.h>

#include <memory>
#include <string>

namespace {

GstBuffer* wrap(const CameraFrame& frame) {
  using SharedFrame = std::shared_ptr<CameraFrame>;
  const SharedFrame shared_frame(new CameraFrame(frame), [](CameraFrame* done) {
    camera_release(*done);
    delete done;
  });
  const auto luma_bytes = static_cast<gsize>(frame.stride) * frame.height;
  GstBuffer* buffer = gst_buffer_new();
  for (const int plane : {0, 1}) {
    gst_buffer_append_memory(buffer,
                             gst_npu_memory_new_physical(
                                 GST_MEMORY_FLAG_READONLY, frame.data[plane], frame.physical[plane],
                                 luma_bytes / (plane + 1), new SharedFrame(shared_frame),
                                 [](gpointer share) { delete static_cast<SharedFrame*>(share); }));
  }
  gsize offsets[GST_VIDEO_MAX_PLANES] = {0, luma_bytes};
  gint strides[GST_VIDEO_MAX_PLANES] = {frame.stride, frame.stride};
  gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_NV12,
                                 frame.width, frame.height, 2, offsets, strides);
  return buffer;
}

/// Called whenever the appsrc is empty, so it never holds more than one of the camera's buffers.
void feed(GstAppSrc* source, guint /*bytes*/, gpointer /*data*/) {
  CameraFrame frame{};
  if (!camera_get(frame)) {
    gst_app_src_end_of_stream(source);
    return;
  }
  g_autoptr(GstCaps) caps = gst_caps_new_simple(
      "video/x-raw", "format", G_TYPE_STRING, "NV12", "width", G_TYPE_INT, frame.width, "height",
      G_TYPE_INT, frame.height, "colorimetry", G_TYPE_STRING, "1:4:7:1", nullptr);
  gst_app_src_set_caps(source, caps);
  gst_app_src_push_buffer(source, wrap(frame));
}

}  // namespace

int main(int count, char** arguments) {
  gst_init(&count, &arguments);
  const std::string line =
      std::string("appsrc name=camera is-live=true do-timestamp=true format=time ! ") +
      (count > 1 ? arguments[1] : "npupublish ! fakesink");
  g_autoptr(GError) error = nullptr;
  g_autoptr(GstElement) pipeline = gst_parse_launch(line.c_str(), &error);
  if (!error) {
    g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "camera");
    g_signal_connect(source, "need-data", G_CALLBACK(feed), nullptr);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
    g_autoptr(GstMessage) end = gst_bus_timed_pop_filtered(
        bus, GST_CLOCK_TIME_NONE, static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
    if (end->type == GST_MESSAGE_ERROR) gst_message_parse_error(end, &error, nullptr);
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }
  if (error) g_printerr("%s\n", error->message);
  return error ? 1 : 0;
}
