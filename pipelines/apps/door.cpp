// SPDX-License-Identifier: LGPL-2.1-or-later
// Usage: door GALLERY FOLDER [SOURCE [DETECTOR EMBEDDER]]
// docs/embedding.md says how to build it.
//
// A door camera. It greets those it knows, and keeps the best picture of each visit in FOLDER. Type
// "enrol NAME" to learn the largest face in view, and "forget NAME" to erase someone. Ctrl-C ends
// it.
#include <glib-unix.h>
#include <gst/app/app.h>
#include <gst/npu/npu.h>
#include <gst/video/video.h>

#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace {

struct Snapshot {
  std::shared_ptr<GstSample> picture;
  float face_width = 0;
};

struct Door {
  GstElement* pipeline;
  GstNpuGallery* gallery;
  const char* folder;
  GMainLoop* loop;
  int status = 0;

  std::mutex lock;  // Guards the rest, which the streaming thread writes.
  std::shared_ptr<GstNpuObject> largest_face;
  std::map<gint64, Snapshot> snapshots;  ///< The key is the track number.
};

GstFlowReturn on_frame(GstAppSink* sink, Door* door) {
  g_autoptr(GstSample) sample = gst_app_sink_pull_sample(sink);
  if (!sample) return GST_FLOW_OK;
  GstBuffer* frame = gst_sample_get_buffer(sample);
  const std::scoped_lock held(door->lock);
  door->largest_face.reset();
  float widest = 0;
  for (guint i = 0; i < gst_npu_buffer_get_n_objects(frame); ++i) {
    const std::shared_ptr<GstNpuObject> face(gst_npu_buffer_get_object(frame, i),
                                             gst_npu_object_free);
    float x, y, width, height;
    gst_npu_object_get_box(face.get(), &x, &y, &width, &height);
    if (width > widest) door->largest_face = face, widest = width;
    const gint64 track = gst_npu_object_get_track(face.get());
    if (track < 0 || width < 1.1F * door->snapshots[track].face_width) continue;
    // Copy the frame, because the camera needs its buffer back.
    g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(frame);
    door->snapshots[track] = {
        {gst_sample_new(copy, gst_sample_get_caps(sample), nullptr, nullptr), gst_sample_unref},
        width};
  }
  return GST_FLOW_OK;
}

void end_visit(Door* door, gint64 track, const char* name) {
  std::unique_lock held(door->lock);
  const auto snapshot = door->snapshots.extract(track);
  held.unlock();
  if (!snapshot || !snapshot.mapped().picture) return;
  // A name could be any text, so it stays out of the path.
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char* time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
  g_autofree char* path =
      g_strdup_printf("%s/%s-%" G_GINT64_FORMAT ".jpg", door->folder, time, track);
  g_autoptr(GstCaps) caps = gst_caps_new_empty_simple("image/jpeg");
  g_autoptr(GError) error = nullptr;
  g_autoptr(GstSample) jpeg =
      gst_video_convert_sample(snapshot.mapped().picture.get(), caps, 10 * GST_SECOND, &error);
  GstMapInfo bytes;
  if (jpeg && gst_buffer_map(gst_sample_get_buffer(jpeg), &bytes, GST_MAP_READ)) {
    g_file_set_contents(path, reinterpret_cast<const char*>(bytes.data), bytes.size, &error);
    gst_buffer_unmap(gst_sample_get_buffer(jpeg), &bytes);
  }
  std::printf("%s left: %s\n", name ? name : "A stranger", error ? error->message : path);
}

gboolean on_message(GstBus* /*bus*/, GstMessage* message, Door* door) {
  g_autoptr(GError) error = nullptr;
  if (message->type == GST_MESSAGE_LATENCY) gst_bin_recalculate_latency(GST_BIN(door->pipeline));
  if (message->type == GST_MESSAGE_WARNING) gst_message_parse_warning(message, &error, nullptr);
  if (message->type == GST_MESSAGE_ERROR)
    gst_message_parse_error(message, &error, nullptr), door->status = 1;
  if (error) g_printerr("%s\n", error->message);
  if (message->type == GST_MESSAGE_EOS || door->status != 0) g_main_loop_quit(door->loop);
  if (!gst_message_has_name(message, "npu-event")) return G_SOURCE_CONTINUE;

  const GstStructure* fields = gst_message_get_structure(message);
  const std::string event = gst_structure_get_string(fields, "event");
  const char* name = gst_structure_get_string(fields, "name");
  gint64 track = 0;
  gst_structure_get_int64(fields, "track", &track);
  if (event == "appeared") std::printf("Someone is at the door\n");
  if (event == "named") std::printf("Hello, %s\n", name);
  if (event == "left") end_visit(door, track, name);
  return G_SOURCE_CONTINUE;
}

gboolean on_command(GIOChannel* input, GIOCondition /*condition*/, gpointer data) {
  auto* door = static_cast<Door*>(data);
  g_autofree char* line = nullptr;
  if (g_io_channel_read_line(input, &line, nullptr, nullptr, nullptr) != G_IO_STATUS_NORMAL)
    return G_SOURCE_REMOVE;
  g_auto(GStrv) words = g_strsplit(g_strstrip(line), " ", 2);
  const std::string verb = g_strv_length(words) == 2 ? words[0] : "";
  std::unique_lock held(door->lock);
  const std::shared_ptr<GstNpuObject> face = door->largest_face;
  held.unlock();
  g_autoptr(GError) error = nullptr;
  if (verb == "enrol" && face) {
    if (gst_npu_gallery_enrol(door->gallery, words[1], face.get(), &error))
      std::printf("Enrolled %s\n", words[1]);
  } else if (verb == "forget") {
    const int views = gst_npu_gallery_remove(door->gallery, words[1], &error);
    if (views >= 0) std::printf("Forgot %d views of %s\n", views, words[1]);
  } else {
    g_printerr("%s\n",
               verb == "enrol" ? "Nobody is in view" : "Expected: enrol NAME, or forget NAME");
  }
  if (error) g_printerr("%s\n", error->message);
  return G_SOURCE_CONTINUE;
}

/// Sends EOS, which ends the current visits so that their pictures are saved.
gboolean on_signal(gpointer pipeline) {
  gst_element_send_event(GST_ELEMENT(pipeline), gst_event_new_eos());
  return G_SOURCE_REMOVE;
}

}  // namespace

int main(int count, char** words) {
  gst_init(&count, &words);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (count != 3 && count != 4 && count != 6)
    return g_printerr("Usage: door GALLERY FOLDER [SOURCE [DETECTOR EMBEDDER]]\n"), 1;
  g_autofree char* line = g_strdup_printf(
      "%s ! decodebin ! videoconvert ! npupyramid ! npuinfer model=\"%s\" leaky=true ! npupostproc"
      " ! nputracker ! npuresizer refresh-interval=15 ! npuinfer model=\"%s\" ! npupostproc"
      " ! npumatch name=match ! npupublish mode=none ! appsink name=sink emit-signals=true",
      count > 3 ? words[3] : "v4l2src", count > 4 ? words[4] : "retinaface",
      count > 4 ? words[5] : "mobilefacenet");
  g_autoptr(GError) error = nullptr;
  g_autoptr(GstNpuGallery) gallery = gst_npu_gallery_open(words[1], &error);
  g_autoptr(GstElement) pipeline = gallery ? gst_parse_launch(line, &error) : nullptr;
  if (error) return g_printerr("%s\n", error->message), 1;
  g_mkdir_with_parents(words[2], 0700);

  g_autoptr(GMainLoop) loop = g_main_loop_new(nullptr, FALSE);
  Door door{pipeline, gallery, words[2], loop};
  g_autoptr(GstElement) match = gst_bin_get_by_name(GST_BIN(pipeline), "match");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GIOChannel) input = g_io_channel_unix_new(STDIN_FILENO);
  g_object_set(match, "gallery", words[1], nullptr);
  g_signal_connect(sink, "new-sample", G_CALLBACK(on_frame), &door);
  gst_bus_add_watch(bus, reinterpret_cast<GstBusFunc>(on_message), &door);
  g_io_add_watch(input, static_cast<GIOCondition>(G_IO_IN | G_IO_HUP), on_command, &door);
  for (const int number : {SIGINT, SIGTERM}) g_unix_signal_add(number, on_signal, pipeline);

  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_main_loop_run(loop);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return door.status;
}
