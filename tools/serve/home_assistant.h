// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <set>

#include "npu/base/json.h"
#include "npu/publish/sink.h"
#include "serve/camera.h"

namespace npu {

/// The service's connection to an MQTT broker. It publishes events, each camera's states, and the
/// messages by which Home Assistant discovers those.
class HomeAssistant {
 public:
  HomeAssistant(BrokerConfig broker, std::string service);

  /// Publishes an event, and fires the camera's `visit` entity if the event settles a visit's name.
  void announce(const CameraConfig& camera, const StampedEvent& stamped, const std::string& json);
  /// Describes one camera. Call publish() once all have been described.
  void describe(const Camera& camera, const History::Summary& summary);
  /// Sends what has changed since the last call, and clears what is no longer described, also
  /// if an earlier run left it on the broker.
  void publish();
  /// Marks every camera as unavailable, and waits a moment for the broker.
  void sign_off();

  LineSink& sink() const { return *sink_; }

 private:
  std::string cameras_topic() const { return broker_.topic + "/cameras/"; }
  std::string device_prefix() const { return "gst-npu_" + slug_of(service_) + '_'; }
  std::vector<std::string> watched_topics() const;
  bool should_fire_visit(const CameraConfig& camera, const TrackEvent& event);
  /// The state topic that a retained message belongs to, or an empty string if it is not ours.
  std::string own_state_topic(const LineSink::Message& message) const;
  void clear_stale_topics();

  const BrokerConfig broker_;
  const std::string service_;
  std::unique_ptr<LineSink> sink_;
  std::map<std::string, std::string> described_, published_;  ///< By topic.
  /// What the broker held when we connected: each topic, and the state topic that it belongs to.
  std::map<std::string, std::string> stale_topics_;
  /// The topics of the described cameras that deliver no frames, and so do not show their zones.
  std::set<std::string> offline_cameras_;
  /// The camera and number of each visit that has fired, and has not ended.
  std::set<std::pair<std::string, int64_t>> fired_visits_;
};

}  // namespace npu
