// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/messages.h"

#include "npu/base/log.h"
#include "npu/base/text.h"

namespace npu {
namespace {

std::pair<GQuark, int> domain_and_code(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::not_found: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND};
    case ErrorKind::open_read: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ};
    case ErrorKind::open_write: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_WRITE};
    case ErrorKind::write: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_WRITE};
    case ErrorKind::no_space: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT};
    case ErrorKind::settings: return {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS};
    case ErrorKind::format: return {GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT};
    case ErrorKind::library_init: return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT};
    case ErrorKind::library_run: return {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED};
    case ErrorKind::unspecified: break;
  }
  return {GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED};
}

}  // namespace

void post_message(GstElement* element, GstMessageType type, ErrorKind kind, const char* text) {
  const auto [domain, code] = domain_and_code(kind);
  post_message(element, type, domain, code, text);
}

void post_message(GstElement* element, GstMessageType type, GQuark domain, int code,
                  const char* text) {
  log(LogLevel::warning, fmt::format("{}: {}", GST_OBJECT_NAME(element), text));
  gst_element_message_full(element, type, domain, code, g_strdup(without_secrets(text).c_str()),
                           nullptr, __FILE__, GST_FUNCTION, __LINE__);
}

void post_structure(GstElement* element, GstStructure* structure) {
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), structure));
}

void post_warning_ended(GstElement* element, const std::string& warning) {
  post_structure(element, gst_structure_new("npu-warning-ended", "warning", G_TYPE_STRING,
                                            without_secrets(warning).c_str(), nullptr));
}

void post_latency_changed(GstElement* element) {
  gst_element_post_message(element, gst_message_new_latency(GST_OBJECT(element)));
}

std::string error_text(GstMessage* message) {
  g_autoptr(GError) error = nullptr;
  g_autofree char* debug = nullptr;
  gst_message_parse_error(message, &error, &debug);
  // The debug text has the place in the source, and then often the cause on a line of its own.
  const std::vector<std::string> details = split(debug ? debug : "", "\n");
  return error->message + (details.size() > 1 ? ' ' + details.back() : "");
}

}  // namespace npu
