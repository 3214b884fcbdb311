// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/home_assistant.h"

#include "npu/version.h"

namespace npu {

HomeAssistant::HomeAssistant(BrokerConfig broker, std::string service)
    : broker_(std::move(broker)),
      service_(std::move(service)),
      sink_(LineSink::open(fmt::format("{}/{}/events", broker_.address, broker_.topic),
                           {.credentials = broker_.credentials,
                            .ca_file = broker_.ca_file,
                            .availability_topic = broker_.topic + "/availability"})) {}

void HomeAssistant::describe(const Camera& camera, const History::Summary& summary) {
  const Camera::Status& status = camera.status();
  const std::string& name = camera.config().name;
  const std::string base = fmt::format("{}/cameras/{}", broker_.topic, slug_of(name));
  const std::string device = fmt::format("gst-npu_{}_{}", slug_of(service_), slug_of(name));
  described_[base + "/availability"] =
      status.state == Camera::State::running ? "online" : "offline";

  // Each state has a topic of its own, so that no name has to go into a template.
  const auto entity = [&](const char* component, const std::string& id, const std::string& title,
                          const std::string& state, Json config) {
    const std::string topic = base + '/' + id;
    if (!state.empty()) described_[topic] = state;
    if (broker_.discovery.empty()) return;
    config.update(
        {{"name", title},
         {"unique_id", device + '_' + id},
         {"state_topic", topic},
         {"availability", Json::array({{{"topic", broker_.topic + "/availability"}},
                                       {{"topic", base + "/availability"}}})},
         {"availability_mode", "all"},
         {"device",
          {{"identifiers", Json::array({device})}, {"name", name}, {"manufacturer", "gst-npu"}}},
         {"origin", {{"name", "gst-npu"}, {"sw_version", GST_NPU_VERSION}}}});
    described_[fmt::format("{}/{}/{}/{}/config", broker_.discovery, component, device, id)] =
        to_text(config);
  };
  const auto presence = [&](const std::string& id, const std::string& title, int count) {
    entity("binary_sensor", id + "occupancy", title + "Occupancy", count > 0 ? "ON" : "OFF",
           {{"device_class", "occupancy"}});
    entity("sensor", id + "count", title + "Count", std::to_string(count),
           {{"state_class", "measurement"}});
  };

  presence("", "", status.scene.objects);
  // Home Assistant takes "None" for unknown.
  if (!camera.config().line.galleries.empty())
    entity("sensor", "last-person", "Last person",
           summary.last_person.empty() ? "None" : summary.last_person, Json::object());
  for (const auto& [zone, count] : status.scene.occupancy)
    presence(slug_of(zone) + '_', zone + ' ', count);
  for (const auto& [place, totals] : totals_in(status.scene, summary)) {
    for (const auto& [total, count] : totals) {
      entity("sensor", slug_of(place) + '_' + total, place + ' ' + total, std::to_string(count),
             {{"state_class", "total_increasing"}});
    }
  }
}

void HomeAssistant::publish() {
  for (const auto& [topic, state] : published_) {
    if (!described_.contains(topic)) sink_->retain(topic, "");
  }
  for (const auto& [topic, state] : described_) {
    const auto before = published_.find(topic);
    if (before == published_.end() || before->second != state) sink_->retain(topic, state);
  }
  published_ = std::exchange(described_, {});
}

void HomeAssistant::sign_off() {
  // The service may come back without one of its cameras, and then never speaks of it again.
  for (const auto& [topic, state] : published_) {
    if (topic.ends_with("/availability")) sink_->retain(topic, "offline");
  }
  sink_->drain(std::chrono::seconds(1));
}

}  // namespace npu
