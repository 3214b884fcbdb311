// SPDX-License-Identifier: LGPL-2.1-or-later
#include "publish/event_message.h"

namespace npu {

GstMessage* event_message(GstElement* from, const TrackEvent& event, const std::string& source,
                          std::string_view line) {
  GstStructure* fields = gst_structure_new("npu-event", "track", G_TYPE_INT64, event.track,
                                           "seconds", G_TYPE_DOUBLE, event.seconds, nullptr);
  const auto add = [&](const char* key, std::string_view text) {
    if (text.empty()) return;
    g_autofree char* valid = g_utf8_make_valid(text.data(), std::ssize(text));
    gst_structure_set(fields, key, G_TYPE_STRING, valid, nullptr);
  };
  const bool crossed = event.kind == TrackEvent::Kind::crossed;
  add("event", TrackEvent::kind_names.of(event.kind));
  add("source", source);
  add("label", event.label);
  if (event.identity) add("name", event.identity->name);
  add(crossed ? "line" : "zone", event.place);
  if (crossed) add("direction", event.forward ? "forward" : "backward");
  add("crop", event.crop);
  add("json", line.substr(0, line.size() - 1));
  return gst_message_new_element(GST_OBJECT(from), fields);
}

}  // namespace npu
