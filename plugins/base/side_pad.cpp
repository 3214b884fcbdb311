// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/side_pad.h"

#include "gst/npu/queries.h"

namespace npu {
namespace {

gboolean handle_query(GstPad* pad, GstObject* parent, GstQuery* query) {
  // A side pad's pictures carry no results, even if the frames do.
  return UpstreamMetasQuery::in(query) || gst_pad_query_default(pad, parent, query);
}

gboolean handle_event(GstPad* pad, GstObject* parent, GstEvent* event) {
  // A slow or changing branch must not make the source drop frames or negotiate again.
  if (event->type != GST_EVENT_QOS && event->type != GST_EVENT_RECONFIGURE) {
    return gst_pad_event_default(pad, parent, event);
  }
  gst_event_unref(event);
  return TRUE;
}

}  // namespace

SidePad::SidePad(GstPadTemplate* from, const std::string& name)
    : pad_(GST_PAD(gst_object_ref_sink(gst_pad_new_from_template(from, name.c_str())))) {
  gst_pad_set_query_function(pad(), handle_query);
  gst_pad_set_event_function(pad(), handle_event);
  gst_pad_use_fixed_caps(pad());
}

void SidePad::start(const GstVideoInfo& info, GstPad* sink) {
  info_ = info;
  flow_ = GST_FLOW_OK;
  gst_pad_check_reconfigure(pad());
  if (!Event(gst_pad_get_sticky_event(pad(), GST_EVENT_STREAM_START, 0))) {
    const Handle<char, g_free> id(
        gst_pad_create_stream_id(pad(), GST_PAD_PARENT(sink), GST_PAD_NAME(pad())));
    GstEvent* start = gst_event_new_stream_start(id.get());
    const Event upstream(gst_pad_get_sticky_event(sink, GST_EVENT_STREAM_START, 0));
    guint group = 0;
    if (upstream && gst_event_parse_group_id(upstream.get(), &group))
      gst_event_set_group_id(start, group);
    gst_pad_push_event(pad(), start);
  }
  const Caps caps(gst_video_info_to_caps(&info));
  gst_pad_push_event(pad(), gst_event_new_caps(caps.get()));
  const Query allocation(gst_query_new_allocation(caps.get(), FALSE));
  takes_video_meta_ =
      gst_pad_peer_query(pad(), allocation.get()) &&
      gst_query_find_allocation_meta(allocation.get(), GST_VIDEO_META_API_TYPE, nullptr);
  if (GstEvent* segment = gst_pad_get_sticky_event(sink, GST_EVENT_SEGMENT, 0))
    gst_pad_push_event(pad(), segment);
}

void SidePad::follow(GstEvent* event) {
  const GstEventType type = event->type;
  if (type == GST_EVENT_FLUSH_STOP) flow_ = GST_FLOW_OK;
  const bool on_timeline =
      type == GST_EVENT_SEGMENT || type == GST_EVENT_SEGMENT_DONE || type == GST_EVENT_GAP;
  if (type == GST_EVENT_FLUSH_START || type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_EOS ||
      (on_timeline && gst_pad_has_current_caps(pad()))) {
    gst_pad_push_event(pad(), gst_event_ref(event));
  }
}

void SidePad::push(Buffer buffer) { flow_ = gst_pad_push(pad(), buffer.release()); }

void SidePad::skip(GstBuffer* frame) const {
  if (!GST_BUFFER_PTS_IS_VALID(frame)) return;
  gst_pad_push_event(pad(), gst_event_new_gap(GST_BUFFER_PTS(frame), GST_BUFFER_DURATION(frame)));
}

GstFlowReturn SidePad::combined_with(GstFlowReturn other) const {
  const GstFlowReturn own = flow_;
  if (own < GST_FLOW_EOS) return own;
  const bool other_is_done = other == GST_FLOW_NOT_LINKED || other == GST_FLOW_EOS;
  if (!other_is_done || !gst_pad_is_linked(pad())) return other;
  return own == GST_FLOW_NOT_LINKED ? other : own;
}

}  // namespace npu
