// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/publish/sink.h"

namespace npu {

/// Where to publish, and with which credentials.
struct MqttAddress {
  std::string host, topic;
  int port = 0;
  bool tls = false;
  std::string ca_file, user, password;

  /// Throws for a bad address. The error message never contains a credential.
  MqttAddress(const std::string& url, const LineSink::Options& options);
};

}  // namespace npu
