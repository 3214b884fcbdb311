// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/queries.h"

#include <gst/video/video.h>

#include "gst/npu/references.h"

namespace npu {
namespace {

template <class Answer>
constexpr const char* question_name =
    std::is_same_v<Answer, Supply> ? "GstNpuSupply" : "GstNpuDemand";

}  // namespace

template <class Answer>
Answer Question<Answer>::ask(GstPad* pad) {
  Answer answer;
  const Query query(gst_query_new_custom(
      GST_QUERY_CUSTOM,
      gst_structure_new(question_name<Answer>, "answer", G_TYPE_POINTER, &answer, nullptr)));
  gst_pad_peer_query(pad, query.get());
  return answer;
}

template <class Answer>
Answer* Question<Answer>::in(GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_CUSTOM) return nullptr;
  const GstStructure* fields = gst_query_get_structure(query);
  gpointer answer = nullptr;
  if (fields && gst_structure_has_name(fields, question_name<Answer>)) {
    gst_structure_get(fields, "answer", G_TYPE_POINTER, &answer, nullptr);
  }
  return static_cast<Answer*>(answer);
}

template struct Question<std::vector<Demand>>;
template struct Question<Supply>;

void add_held_frames(GstQuery* allocation, unsigned frames) {
  if (gst_query_get_n_allocation_pools(allocation) == 0) {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(allocation, &caps, nullptr);
    GstVideoInfo info;
    if (!caps || !gst_video_info_from_caps(&info, caps)) return;
    gst_query_add_allocation_pool(allocation, nullptr, info.size, 0, 0);
  }
  for (guint i = 0; i < gst_query_get_n_allocation_pools(allocation); ++i) {
    GstBufferPool* pool = nullptr;
    guint size = 0, least = 0, most = 0;
    gst_query_parse_nth_allocation_pool(allocation, i, &pool, &size, &least, &most);
    const ObjectRef<GstBufferPool> held(pool);
    // A pool that cannot grow that far would starve the source, which does better with its own.
    const bool too_small = most != 0 && most < least + frames;
    gst_query_set_nth_allocation_pool(allocation, i, too_small ? nullptr : pool, size,
                                      least + frames, too_small ? 0 : most);
  }
}

}  // namespace npu
