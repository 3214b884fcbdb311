// SPDX-License-Identifier: LGPL-2.1-or-later
#include "source/http.h"

#include "gst/npu/pads.h"
#include "npu/base/text.h"

namespace npu {

bool HttpResponse::is_motion_jpeg() const {
  return g_regex_match_simple("multipart|m(otion-)?jpe?g", content_type.c_str(), {}, {}) &&
         !g_regex_match_simple(R"(Content-Type:\s*(image/png|video/(x-)?h26))", start.c_str(),
                               static_cast<GRegexCompileFlags>(G_REGEX_RAW | G_REGEX_CASELESS), {});
}

bool HttpResponse::is_flv_with_duration() const {
  // The key of onMetaData, after its length and before the type of a number.
  constexpr std::string_view key("\0\10duration\0", 11);
  const size_t at = start.starts_with("FLV") ? start.find(key) : std::string::npos;
  return at != std::string::npos && at + key.size() + sizeof(double) <= start.size() &&
         GST_READ_DOUBLE_BE(reinterpret_cast<const guint8*>(&start[at + key.size()])) > 0;
}

HttpSession::HttpSession(GstElement* source, GstElement* decodebin, bool has_login)
    : decodebin_(decodebin) {
  // souphttpsrc would give the login to any host that it is sent to.
  if (has_login && has_property(source, "automatic-redirect"))
    g_object_set(source, "automatic-redirect", FALSE, nullptr);
  // npusrc has its own limit, which may be longer.
  if (has_property(source, "timeout")) g_object_set(source, "timeout", 0, nullptr);
  const GstPadProbeCallback read = [](GstPad*, GstPadProbeInfo* probe, void* self) {
    static_cast<HttpSession*>(self)->read_body(gst_pad_probe_info_get_buffer(probe));
    return GST_PAD_PROBE_OK;
  };
  const ObjectRef<GstPad> output(gst_element_get_static_pad(source, "src"));
  gst_pad_add_probe(output.get(), GST_PAD_PROBE_TYPE_BUFFER, read, this, nullptr);
}

void HttpSession::read_headers(const GstStructure* message) {
  const GValue* response = gst_structure_get_value(message, "response-headers");
  const GstStructure* headers = response ? gst_value_get_structure(response) : nullptr;
  for (int i = 0; headers && i < gst_structure_n_fields(headers); ++i) {
    const char* name = gst_structure_nth_field_name(headers, i);
    const char* value = gst_structure_get_string(headers, name);
    const std::scoped_lock held(lock_);
    if (value && lower(name) == "content-type") response_.content_type = lower(value);
  }
}

void HttpSession::read_body(GstBuffer* buffer) {
  // A JPEG has its EXIF data near the start, in a segment of at most 64 KiB.
  constexpr size_t most_bytes = size_t{128} << 10;
  std::unique_lock held(lock_);
  std::string& start = response_.start;
  const size_t known = start.size();
  if (known >= most_bytes) return;
  start.resize(known + gst_buffer_get_size(buffer));
  gst_buffer_extract(buffer, 0, start.data() + known, start.size() - known);
  if (known > 0 || !response_.is_motion_jpeg()) return;
  held.unlock();
  // Cameras get their boundaries and lengths wrong in many ways. A JPEG decoder needs neither,
  // since it finds each picture by its markers.
  g_object_set(decodebin_, "sink-caps", Caps(gst_caps_new_empty_simple("image/jpeg")).get(),
               nullptr);
}

HttpResponse HttpSession::response() const {
  const std::scoped_lock held(lock_);
  return response_;
}

}  // namespace npu
