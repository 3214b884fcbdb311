// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <mutex>
#include <string>

namespace npu {

/// What an HTTP server has answered so far.
struct HttpResponse {
  std::string content_type;  ///< In lower case.
  std::string start;         ///< The first bytes of the body.

  bool is_multipart() const { return content_type.starts_with("multipart"); }
  bool is_motion_jpeg() const;
  /// Whether this is an FLV file whose header gives its duration. That of a live stream is 0.
  bool is_flv_with_duration() const;
};

/// Sets up an HTTP source, and looks at its answer. It must last until the source has stopped.
class HttpSession {
 public:
  HttpSession(GstElement* source, GstElement* decodebin, bool has_login);

  /// Takes the structure of the source's `http-headers` message.
  void read_headers(const GstStructure* message);
  HttpResponse response() const;

 private:
  void read_body(GstBuffer* buffer);

  GstElement* decodebin_;
  mutable std::mutex lock_;  // Guards the response.
  HttpResponse response_;
};

}  // namespace npu
