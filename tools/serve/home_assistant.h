// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/publish/sink.h"
#include "serve/camera.h"

namespace npu {

/// The service's connection to an MQTT broker. It publishes events, each camera's states, and the
/// messages by which Home Assistant discovers those.
class HomeAssistant {
 public:
  HomeAssistant(BrokerConfig broker, std::string service);

  void announce(const std::string& event) { sink_->write(event + '\n'); }
  /// Describes one camera. Call publish() once all have been described.
  void describe(const Camera& camera, const History::Summary& summary);
  /// Sends what has changed since the last call, and clears what is no longer described.
  void publish();
  /// Marks every camera as unavailable, and waits a moment for the broker.
  void sign_off();

  LineSink& sink() const { return *sink_; }

 private:
  const BrokerConfig broker_;
  const std::string service_;
  std::unique_ptr<LineSink> sink_;
  std::map<std::string, std::string> described_, published_;  ///< By topic.
};

}  // namespace npu
