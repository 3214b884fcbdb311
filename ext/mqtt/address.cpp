// SPDX-License-Identifier: LGPL-2.1-or-later
#include "address.h"

#include <glib.h>
#include <mosquitto.h>

#include <sstream>

#include "npu/base/error.h"
#include "npu/base/file.h"
#include "npu/base/text.h"

namespace npu {

MqttAddress::MqttAddress(const std::string& url, const LineSink::Options& options)
    : tls(url.starts_with("mqtts:")), ca_file(options.ca_file) {
  g_autoptr(GUri) parts = g_uri_parse(url.c_str(), G_URI_FLAGS_PARSE_RELAXED, nullptr);
  if (url.find('@') != std::string::npos || !parts || !g_uri_get_host(parts) ||
      !*g_uri_get_host(parts) || g_uri_get_query(parts)) {
    throw Error(
        "location must be mqtt://HOST:PORT/TOPIC. Credentials go in the file that `credentials` "
        "names, or in GST_NPU_MQTT_USER and GST_NPU_MQTT_PASSWORD.");
  }
  host = g_uri_get_host(parts);
  port = g_uri_get_port(parts) > 0 ? g_uri_get_port(parts) : tls ? 8883 : 1883;
  const std::string path = g_uri_get_path(parts);
  topic = path.size() > 1 ? path.substr(1) : "gst-npu";
  if (g_uri_get_fragment(parts) || mosquitto_pub_topic_check(topic.c_str()) != MOSQ_ERR_SUCCESS ||
      mosquitto_validate_utf8(topic.c_str(), static_cast<int>(topic.size())) != MOSQ_ERR_SUCCESS) {
    throw Error("the topic in location must be UTF-8 with no + or #, which are wildcards");
  }
  if (!ca_file.empty() && !tls)
    throw Error("ca-file is set, but location is not mqtts://, so nothing would be encrypted");
  if (!ca_file.empty()) read_start(ca_file, 1);

  if (options.credentials.empty()) {
    for (const auto& [field, name] :
         {std::pair{&user, "GST_NPU_MQTT_USER"}, {&password, "GST_NPU_MQTT_PASSWORD"}}) {
      if (const char* value = g_getenv(name)) *field = value;
    }
    return;
  }
  // Spaces may be part of a password.
  std::istringstream text(read_text(options.credentials));
  std::string rest;
  if (!std::getline(text, user) || !std::getline(text, password) || user.empty() || text >> rest) {
    throw Error("{} must have two lines: the user, then the password", options.credentials);
  }
}

}  // namespace npu
