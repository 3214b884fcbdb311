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
                            .availability_topic = broker_.topic + "/availability",
                            .watched_topics = watched_topics()})) {}

std::vector<std::string> HomeAssistant::watched_topics() const {
  if (broker_.discovery.empty()) return {cameras_topic() + "+/+"};
  return {broker_.discovery + "/+/+/+/config", cameras_topic() + "+/+"};
}

/// Each visit fires once: as soon as it has a name, or can no longer get one.
bool HomeAssistant::should_fire_visit(const CameraConfig& camera, const TrackEvent& event) {
  using Kind = TrackEvent::Kind;
  const std::pair visit(camera.name, event.visit);
  if (event.kind == Kind::left) return fired_visits_.erase(visit) == 0 && !event.identity;
  // Each run of a camera counts its visits from 1.
  if (event.kind == Kind::appeared) fired_visits_.erase(visit);
  const bool is_settled = event.kind == Kind::named ||
                          (event.kind == Kind::appeared && camera.pipeline.galleries.empty());
  return is_settled && fired_visits_.insert(visit).second;
}

void HomeAssistant::announce(const CameraConfig& camera, const StampedEvent& stamped,
                             const std::string& json) {
  sink_->write(json + '\n');
  const TrackEvent& event = stamped.event;
  if (!should_fire_visit(camera, event)) return;
  Json visit{{"event_type", event.identity ? "named" : "unnamed"}, {"label", event.label}};
  if (event.identity) visit["name"] = event.identity->name;
  sink_->notify({cameras_topic() + slug_of(camera.name) + "/visit", to_text(visit)});
}

void HomeAssistant::describe(const Camera& camera, const History::Summary& summary) {
  const Camera::Status& status = camera.status();
  const std::string& name = camera.config().name;
  const std::string base = cameras_topic() + slug_of(name);
  const std::string device = device_prefix() + slug_of(name);
  const bool is_running = status.state == Camera::State::running;
  described_[base + "/availability"] = is_running ? "online" : "offline";
  if (!is_running) offline_cameras_.insert(base);

  // Each entity has a topic of its own, so that no name has to go into a template.
  const auto discover = [&](const char* component, const std::string& id, const std::string& title,
                            Json config) {
    if (broker_.discovery.empty()) return;
    config.update(
        {{"name", title},
         {"unique_id", device + '_' + id},
         {"state_topic", base + '/' + id},
         {"device",
          {{"identifiers", Json::array({device})}, {"name", name}, {"manufacturer", "gst-npu"}}},
         {"origin", {{"name", "gst-npu"}, {"sw_version", GST_NPU_VERSION}}}});
    described_[fmt::format("{}/{}/{}/{}/config", broker_.discovery, component, device, id)] =
        to_text(config);
  };
  const auto entity = [&](const char* component, const std::string& id, const std::string& title,
                          const std::string& state, Json config) {
    if (!state.empty()) described_[base + '/' + id] = state;
    config["availability"] = Json::array(
        {{{"topic", broker_.topic + "/availability"}}, {{"topic", base + "/availability"}}});
    config["availability_mode"] = "all";
    discover(component, id, title, std::move(config));
  };
  const auto presence = [&](const std::string& id, const std::string& title, int count) {
    entity("binary_sensor", id + "occupancy", title + "Occupancy", count > 0 ? "ON" : "OFF",
           {{"device_class", "occupancy"}});
    entity("sensor", id + "count", title + "Count", std::to_string(count),
           {{"state_class", "measurement"}});
  };

  presence("", "", status.scene.objects);
  // It has no availability, since coming back from `unavailable` would look like another visit.
  if (!trim(camera.config().pipeline.written).empty())
    discover("event", "visit", "Visit", {{"event_types", Json::array({"named", "unnamed"})}});
  for (const auto& [zone, count] : status.scene.occupancy)
    presence(slug_of(zone) + '_', zone + ' ', count);
  for (const auto& [place, totals] : totals_in(status.scene, summary)) {
    for (const auto& [total, count] : totals) {
      // Home Assistant would take a 0 for a reset, and count the whole total again after it.
      entity("sensor", slug_of(place) + '_' + total, place + ' ' + total,
             summary.is_known ? std::to_string(count) : "", {{"state_class", "total_increasing"}});
    }
  }
}

std::string HomeAssistant::own_state_topic(const LineSink::Message& message) const {
  if (message.topic.starts_with(cameras_topic())) return message.topic;
  // Other programs' configurations need not even be JSON.
  const Json config = Json::parse(message.payload, nullptr, false);
  const auto has = [&](const char* key, const std::string& prefix) {
    return config.contains(key) && config[key].is_string() &&
           config[key].get<std::string>().starts_with(prefix);
  };
  const bool is_ours = has("unique_id", device_prefix()) && has("state_topic", cameras_topic());
  return is_ours ? config["state_topic"].get<std::string>() : "";
}

void HomeAssistant::clear_stale_topics() {
  for (const LineSink::Message& message : sink_->take_states()) {
    if (message.payload.empty()) {
      // If somebody else has cleared a topic that is in use, this has it sent again.
      published_.erase(message.topic);
    } else if (const std::string topic = own_state_topic(message); !topic.empty()) {
      stale_topics_[message.topic] = topic;
    }
  }
  // An entity goes before its state, or Home Assistant would show an empty state as a change.
  for (const bool clears_states : {false, true}) {
    std::erase_if(stale_topics_, [&](const auto& stale) {
      const auto& [topic, state_topic] = stale;
      if (described_.contains(topic)) return true;
      const size_t slash = state_topic.rfind('/');
      const bool is_of_zone = state_topic.find('_', slash) != std::string::npos;
      if (is_of_zone && offline_cameras_.contains(state_topic.substr(0, slash))) return false;
      if ((topic == state_topic) != clears_states) return false;
      sink_->retain(topic, "");
      return true;
    });
  }
  offline_cameras_.clear();
}

void HomeAssistant::publish() {
  clear_stale_topics();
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
  // The service may come back without one of its cameras, or under another name.
  for (const auto& [topic, state] : published_) {
    if (topic.ends_with("/availability")) sink_->retain(topic, "offline");
  }
  sink_->drain(std::chrono::seconds(1));
}

}  // namespace npu
