// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/analytics.h"

#include <algorithm>
#include <utility>

#ifdef WITH_ANALYTICS
#include <gst/analytics/analytics.h>

#include <bit>
#include <map>

namespace npu {
namespace {

/// The count is limited because the meta's table of relations has a cell for each pair of entries.
constexpr size_t max_detections = 2048;

/// A detection does not record who added it, so we mark ours with a relation to itself.
bool is_our_detection(const GstAnalyticsMtd& entry) {
  return gst_analytics_relation_meta_get_relation(entry.meta, entry.id, entry.id) ==
         GST_ANALYTICS_REL_TYPE_RELATE_TO;
}

std::vector<GstAnalyticsMtd> entries_of(GstAnalyticsRelationMeta* meta, GstAnalyticsMtdType type) {
  std::vector<GstAnalyticsMtd> entries;
  GstAnalyticsMtd entry;
  for (gpointer state = nullptr;
       meta && gst_analytics_relation_meta_iterate(meta, &state, type, &entry);)
    entries.push_back(entry);
  return entries;
}

/// Returns the new entry's id.
std::optional<guint> add_detection(GstAnalyticsRelationMeta* meta, const Object& object,
                                   Size frame) {
  const Rect rect = object.box.pixels_in(frame);
  GstAnalyticsODMtd entry;
  if (!gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(object.label.c_str()),
                                              rect.x, rect.y, rect.width, rect.height, object.score,
                                              &entry))
    return std::nullopt;
  gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, entry.id,
                                           entry.id);
  return entry.id;
}

}  // namespace

void adopt_foreign_detections(GstBuffer* buffer, Results& results) {
  int adopted = results.adopted_detections;
  for (GstAnalyticsMtd& entry : entries_of(gst_buffer_get_analytics_relation_meta(buffer),
                                           gst_analytics_od_mtd_get_mtd_type())) {
    if (is_our_detection(entry) || adopted-- > 0) continue;
    ++results.adopted_detections;
    Rect rect;
    float score = 1;
    gst_analytics_od_mtd_get_location(&entry, &rect.x, &rect.y, &rect.width, &rect.height, &score);
    const GQuark label = gst_analytics_od_mtd_get_obj_type(&entry);
    results.add({.label = label != 0 ? g_quark_to_string(label) : "object",
                 .score = score < 0 ? 1 : score,
                 .box = Box::of(rect),
                 .foreign = true});
  }
}

void mirror_as_detections(GstBuffer* buffer, const Results& results) {
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  const std::vector<GstAnalyticsMtd> entries = entries_of(meta, GST_ANALYTICS_MTD_TYPE_ANY);
  ptrdiff_t mirrored = std::ranges::count_if(entries, is_our_detection);
  // Single entries cannot be removed. If another plugin has entries in the meta, keep it and add
  // only the new objects.
  if (meta && mirrored == std::ssize(entries)) {
    gst_buffer_remove_meta(buffer, reinterpret_cast<GstMeta*>(std::exchange(meta, nullptr)));
    mirrored = 0;
  }
  const size_t kept = meta ? entries.size() : 0;
  std::map<int, guint> ids;
  for (const Object& object : results.objects) {
    if (object.foreign || mirrored-- > 0) continue;
    if (kept + ids.size() >= max_detections) return;
    // Reserve the room now. A growing meta copies its table of relations at every fifth entry.
    const size_t room = std::min(std::bit_ceil(results.objects.size()), max_detections) + 1;
    GstAnalyticsRelationMetaInitParams sizes{room, 128 * room};
    if (!meta) meta = gst_buffer_add_analytics_relation_meta_full(buffer, &sizes);
    const std::optional<guint> id = add_detection(meta, object, results.frame);
    if (!id) return;
    ids[object.id] = *id;
    if (!object.parent || !ids.contains(*object.parent)) continue;
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_IS_PART_OF, *id,
                                             ids[*object.parent]);
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_CONTAIN,
                                             ids[*object.parent], *id);
  }
}

void add_detection_mirror(GstBuffer* buffer, const Results& results) {
  const size_t count = results.objects.size();
  if (count > max_detections) return;
  GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(buffer);
  // The meta has room for a power of two of entries, and is rebuilt when it is full.
  if (!meta || std::has_single_bit(count - 1)) return mirror_as_detections(buffer, results);
  add_detection(meta, results.objects.back(), results.frame);
}

}  // namespace npu
#else
void npu::adopt_foreign_detections(GstBuffer* /*buffer*/, Results& /*results*/) {}
void npu::mirror_as_detections(GstBuffer* /*buffer*/, const Results& /*results*/) {}
void npu::add_detection_mirror(GstBuffer* /*buffer*/, const Results& /*results*/) {}

#endif
