// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/regions_of_interest.h"

#include <gst/video/video.h>

#include <algorithm>
#include <tuple>

namespace npu {
namespace {

std::vector<GstVideoRegionOfInterestMeta*> regions_on(GstBuffer* buffer) {
  std::vector<GstVideoRegionOfInterestMeta*> regions;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    regions.push_back(reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta));
  }
  return regions;
}

bool is_mirror(const GstVideoRegionOfInterestMeta* region) {
  return region->id >> 20 == first_mirror_id >> 20;
}

/// Detectors put negative corners in these unsigned fields.
float signed_pixels(guint value) { return static_cast<float>(static_cast<gint>(value)); }

}  // namespace

void adopt_foreign_regions(GstBuffer* buffer, Results& results) {
  // Metas keep their order, so the regions that were already adopted come first.
  int adopted = results.adopted_regions;
  for (GstVideoRegionOfInterestMeta* region : regions_on(buffer)) {
    if (is_mirror(region) || adopted-- > 0) continue;
    ++results.adopted_regions;
    double score = 1;
    if (const auto* detection = gst_video_region_of_interest_meta_get_param(region, "detection")) {
      gst_structure_get_double(detection, "confidence", &score);
    }
    results.add({.label = region->roi_type != 0 ? g_quark_to_string(region->roi_type) : "object",
                 .score = static_cast<float>(score),
                 .box = {signed_pixels(region->x), signed_pixels(region->y),
                         signed_pixels(region->w), signed_pixels(region->h)},
                 .foreign = true});
  }
}

bool same_mirrors(const Results& a, const Results& b) {
  const auto mirrored = [](const Object& one) {
    return std::tie(one.id, one.parent, one.label, one.score, one.box.x, one.box.y, one.box.width,
                    one.box.height);
  };
  return std::ranges::equal(a.objects, b.objects, {}, mirrored, mirrored);
}

void mirror_as_regions(GstBuffer* buffer, const Results& results) {
  for (GstVideoRegionOfInterestMeta* region : regions_on(buffer)) {
    if (is_mirror(region)) gst_buffer_remove_meta(buffer, &region->meta);
  }
  for (const Object& object : results.objects) {
    if (!object.foreign) add_region_mirror(buffer, object, results.frame);
  }
}

void add_region_mirror(GstBuffer* buffer, const Object& object, Size frame) {
  const Rect pixels = object.box.pixels_in(frame);
  GstVideoRegionOfInterestMeta* region = gst_buffer_add_video_region_of_interest_meta(
      buffer, object.label.c_str(), pixels.x, pixels.y, pixels.width, pixels.height);
  region->id = first_mirror_id + object.id;
  region->parent_id = object.parent ? first_mirror_id + *object.parent : -1;
  gst_video_region_of_interest_meta_add_param(
      region, gst_structure_new("detection", "confidence", G_TYPE_DOUBLE,
                                static_cast<double>(object.score), nullptr));
}

}  // namespace npu
