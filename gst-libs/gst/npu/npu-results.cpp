// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/npu-results.h"

#include <algorithm>
#include <cmath>

#include "gst/npu/frame.h"
#include "gst/npu/metas.h"
#include "gst/npu/object_handle.h"
#include "gst/npu/pads.h"
#include "npu/publish/json_lines.h"

using namespace npu;

G_DEFINE_BOXED_TYPE(GstNpuObject, gst_npu_object, gst_npu_object_copy, gst_npu_object_free)

GstNpuObject* gst_npu_object_copy(const GstNpuObject* object) {
  g_return_val_if_fail(object, nullptr);
  return new GstNpuObject(*object);
}

void gst_npu_object_free(GstNpuObject* object) { delete object; }

guint gst_npu_buffer_get_n_objects(GstBuffer* buffer) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer), 0);
  const auto results = Meta<Results>::find(buffer);
  return results ? results->objects.size() : 0;
}

GstNpuObject* gst_npu_buffer_get_object(GstBuffer* buffer, guint index) {
  if (index >= gst_npu_buffer_get_n_objects(buffer)) return nullptr;
  const auto results = Meta<Results>::find(buffer);
  return new GstNpuObject{std::make_shared<Object>(results->objects[index])};
}

gint gst_npu_buffer_add_object(GstBuffer* buffer, const GstCaps* caps, const gchar* label,
                               gfloat score, gfloat x, gfloat y, gfloat width, gfloat height,
                               const gfloat* landmarks, gsize count) try {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && gst_buffer_is_writable(buffer), -1);
  g_return_val_if_fail(GST_IS_CAPS(caps) && label && (landmarks || count == 0) && count % 2 == 0,
                       -1);
  const auto finite = [](float value) { return std::isfinite(value); };
  GstVideoInfo info;
  if (!read_caps(caps, info) || !finite(score + x + y + width + height) ||
      !std::all_of(landmarks, landmarks + count, finite))
    return -1;
  Object object{.label = label, .score = score, .box = {x, y, width, height}};
  for (gsize i = 0; i < count; i += 2) object.landmarks.push_back({landmarks[i], landmarks[i + 1]});
  return add_object(buffer, size_of(info), std::move(object));
} catch (const std::exception&) {
  return -1;
}

gchar* gst_npu_buffer_to_json(GstBuffer* buffer, gboolean masks) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer), nullptr);
  const auto results = Meta<Results>::find(buffer);
  if (!results) return nullptr;
  const FrameStamp stamp{.pts = in_seconds(GST_BUFFER_PTS(buffer)),
                         .time = std::chrono::system_clock::now()};
  return g_strdup(result_line(stamp, *results, {.masks = masks != FALSE}).c_str());
}

GstSample* gst_npu_buffer_get_layer(GstBuffer* buffer, const GstCaps* caps, gint layer) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && GST_IS_CAPS(caps), nullptr);
  const auto made = Meta<Layers>::find(buffer);
  GstVideoInfo info;
  if (!made || !read_caps(caps, info)) return nullptr;
  const auto found = std::ranges::find(made->layers, layer, &Layer::index);
  if (found == made->layers.end()) return nullptr;
  info = nv12_like(info, found->image.size());
  const Buffer pixels = buffer_of(*found, buffer);
  return gst_sample_new(pixels.get(), Caps(gst_video_info_to_caps(&info)).get(), nullptr, nullptr);
}

gint gst_npu_object_get_id(const GstNpuObject* object) {
  g_return_val_if_fail(object, -1);
  return object->shared->id;
}

gint gst_npu_object_get_parent(const GstNpuObject* object) {
  g_return_val_if_fail(object, -1);
  return object->shared->parent.value_or(-1);
}

const gchar* gst_npu_object_get_label(const GstNpuObject* object) {
  g_return_val_if_fail(object, nullptr);
  return object->shared->label.c_str();
}

gfloat gst_npu_object_get_score(const GstNpuObject* object) {
  g_return_val_if_fail(object, 0);
  return object->shared->score;
}

void gst_npu_object_get_box(const GstNpuObject* object, gfloat* x, gfloat* y, gfloat* width,
                            gfloat* height) {
  g_return_if_fail(object && x && y && width && height);
  const Box& box = object->shared->box;
  std::tie(*x, *y, *width, *height) = std::tuple(box.x, box.y, box.width, box.height);
}

gint64 gst_npu_object_get_track(const GstNpuObject* object) {
  g_return_val_if_fail(object, -1);
  return object->shared->track().value_or(-1);
}

const gchar* gst_npu_object_get_name(const GstNpuObject* object) {
  g_return_val_if_fail(object, nullptr);
  return object->shared->identity ? object->shared->identity->name.c_str() : nullptr;
}

gfloat gst_npu_object_get_similarity(const GstNpuObject* object) {
  g_return_val_if_fail(object, 0);
  return object->shared->identity ? object->shared->identity->similarity : 0;
}

const gfloat* gst_npu_object_get_landmarks(const GstNpuObject* object, gsize* count) {
  g_return_val_if_fail(object && count, nullptr);
  static_assert(sizeof(Point) == 2 * sizeof(gfloat));
  *count = 2 * object->shared->landmarks.size();
  return reinterpret_cast<const gfloat*>(object->shared->landmarks.data());
}

const gfloat* gst_npu_object_get_embedding(const GstNpuObject* object, gsize* count) {
  g_return_val_if_fail(object && count, nullptr);
  const std::vector<Embedding>& all = object->shared->embeddings;
  *count = all.empty() ? 0 : all[0].values.size();
  return all.empty() ? nullptr : all[0].values.data();
}

GstStructure* gst_npu_get_stats(GstBin* bin) {
  g_return_val_if_fail(GST_IS_BIN(bin), nullptr);
  GstStructure* all = gst_structure_new_empty("npu-stats");
  for (const auto& element : objects_in<GstElement>(gst_bin_iterate_recurse(bin))) {
    const bool is_ours = g_str_has_prefix(G_OBJECT_TYPE_NAME(element.get()), "GstNpu");
    if (!is_ours || !has_property(element.get(), "stats")) continue;
    GValue stats = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(element.get()), "stats", &stats);
    gst_structure_take_value(all, GST_OBJECT_NAME(element.get()), &stats);
  }
  return all;
}
