// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/publish/sink.h"

namespace npu {

/// Where to publish, and as whom.
struct MqttAddress {
  std::string host, topic;
  int port = 0;
  bool tls = false;
  std::string ca_file, user, password;

  /// No message of its faults holds a credential.
  MqttAddress(const std::string& url, const LineSink::Options& options);
};

}  // namespace npu
