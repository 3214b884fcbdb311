// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/service.h"

#include <algorithm>

#include "serve/secrets.h"

namespace npu {

using namespace std::chrono_literals;

Service::Service(const ServiceConfig& config)
    : journal_(config.data, [this](const CameraConfig& camera, const StampedEvent& event,
                                   const std::string& json) {
        if (broker_) broker_->announce(camera, event, json);
      }) {
  configure(config);
}

void Service::configure(const ServiceConfig& config) {
  if (config.mqtt != config_->mqtt || config.name != config_->name) {
    if (broker_) broker_->sign_off();
    broker_.reset();
    if (config.mqtt) broker_.emplace(*config.mqtt, config.name);
  }
  journal_.configure(config);
  configure_cameras(config.cameras);
  std::set<std::string> galleries;
  for (const CameraConfig& camera : config.cameras)
    galleries.insert(camera.pipeline.galleries.begin(), camera.pipeline.galleries.end());
  std::erase_if(galleries_, [&](const auto& entry) { return !galleries.contains(entry.first); });
  for (const std::string& gallery : galleries) {
    if (!galleries_.contains(gallery)) galleries_[gallery] = std::make_shared<People>(gallery);
    galleries_[gallery]->poll();
  }
  config_ = std::make_shared<ServiceConfig>(config);
  reload_error_.clear();
}

void Service::configure_cameras(const std::vector<CameraConfig>& wanted) {
  std::list<Camera> kept;
  for (const CameraConfig& config : wanted) {
    const auto found = std::ranges::find_if(
        cameras_, [&](const Camera& camera) { return camera.config().name == config.name; });
    if (found == cameras_.end()) {
      kept.emplace_back(config, journal_);
    } else {
      found->configure(config);
      kept.splice(kept.end(), cameras_, found);
    }
  }
  for (Camera& camera : cameras_) camera.stop();
  removed_cameras_.splice(removed_cameras_.end(), cameras_);
  cameras_.swap(kept);
}

void Service::tick() {
  for (Camera& camera : removed_cameras_) camera.tick();
  removed_cameras_.remove_if(std::mem_fn(&Camera::has_stopped));
  for (Camera& camera : cameras_) camera.tick();
  forward_removals();
  journal_.tick();
  if (Clock::now() < next_report_) return;
  next_report_ = Clock::now() + 500ms;
  for (const auto& [location, people] : galleries_) people->poll();
  log_changes_of_parts();
  // A service that stops has no cameras, and must not withdraw them from Home Assistant.
  if (!broker_ || cameras_.empty()) return;
  for (const Camera& camera : cameras_)
    broker_->describe(camera, journal_.summary(camera.config().name));
  broker_->publish();
}

/// A removal from one gallery says nothing about a person of that name in another.
void Service::forward_removals() {
  if (!std::ranges::all_of(galleries_,
                           [](const auto& one) { return one.second->has_been_checked(); }))
    return;
  for (auto& [location, people] : galleries_) {
    std::vector<HistoryWriter::Removed> removed = people->take_removals();
    for (const auto& [other_location, others] : galleries_) {
      if (removed.empty() || other_location == location) continue;
      std::set<std::string> enrolled;
      for (const std::string& name : others->names()) enrolled.insert(sha256_of(name));
      for (HistoryWriter::Removed& one : removed)
        one.is_in_other_gallery |= enrolled.contains(one.record.name_sha256);
    }
    journal_.add(std::move(removed));
  }
}

void Service::log_changes_of_parts() {
  for (const auto& [name, error] : parts()) {
    // A refused reload and a jump of the clock have been logged already.
    if (name == "config" || name == "clock") continue;
    if (error.empty() ? failing_parts_.erase(name) > 0 : failing_parts_.insert(name).second)
      log_line(name, error.empty() ? "It works again." : error);
  }
}

void Service::finish() {
  if (broker_) broker_->sign_off();
  journal_.finish();
}

Camera& Service::camera(const std::string& name) {
  for (Camera& camera : cameras_) {
    if (camera.config().name == name) return camera;
  }
  throw Error(ErrorKind::not_found, "there is no camera named '{}'", name);
}

JobThread& Service::gallery_writer() {
  if (gallery_writer_.waiting() >= 8) throw Error("the gallery does not answer");
  return gallery_writer_;
}

std::vector<Service::Part> Service::parts() const {
  std::vector<Part> parts{{"config", reload_error_}, {"history", journal_.error()}};
  if (!journal_.clock_notice().empty()) parts.push_back({"clock", journal_.clock_notice()});
  if (!galleries_.empty()) parts.push_back({"gallery"});
  for (const auto& [location, people] : galleries_) {
    if (parts.back().error.empty()) parts.back().error = people->error();
  }
  if (broker_) parts.push_back({"mqtt", broker_->sink().status().warning});
  for (Part& part : parts) {
    if (!part.error.empty()) part.error = without_secrets(part.error);
  }
  return parts;
}

}  // namespace npu
