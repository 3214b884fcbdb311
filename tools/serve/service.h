// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "serve/camera.h"
#include "serve/home_assistant.h"
#include "serve/people.h"

namespace npu {

/// The cameras of one file, and what they report to. Only the main loop uses it.
class Service {
 public:
  /// Something besides the cameras that can fail.
  struct Part {
    std::string name;
    std::string error;  ///< Empty while it works.
  };

  /// The cameras start with the first tick().
  explicit Service(const ServiceConfig& config);

  /// Starts, restarts and stops only the cameras that differ.
  void configure(const ServiceConfig& config);
  void note_refused_reload(const std::string& error) { reload_error_ = error; }
  /// Call this ten times a second.
  void tick();
  /// Keep calling tick() until has_stopped(), and then call finish(), which throws if anything has
  /// been lost.
  void stop() { configure_cameras({}); }
  bool has_stopped() const { return removed_cameras_.empty() && !journal_.is_cutting_clips(); }
  void finish();

  /// Other threads may keep it, since a reload replaces it and never changes it.
  std::shared_ptr<const ServiceConfig> config() const { return config_; }
  const std::list<Camera>& cameras() const { return cameras_; }
  /// Throws if there is none of that name.
  Camera& camera(const std::string& name);
  const std::map<std::string, std::shared_ptr<People>>& galleries() const { return galleries_; }
  /// The thread that enrols and removes. Throws if too much waits for it.
  JobThread& gallery_writer();
  Journal& journal() { return journal_; }
  std::vector<Part> parts() const;
  /// Events that were dropped while the broker was away.
  uint64_t unsent_events() const { return broker_ ? broker_->sink().status().dropped : 0; }

 private:
  void configure_cameras(const std::vector<CameraConfig>& wanted);
  void forward_removals();
  void log_changes_of_parts();

  std::shared_ptr<const ServiceConfig> config_ = std::make_shared<ServiceConfig>();
  std::optional<HomeAssistant> broker_;
  Journal journal_;
  std::list<Camera> cameras_, removed_cameras_;
  std::map<std::string, std::shared_ptr<People>> galleries_;  ///< By location.
  JobThread gallery_writer_;
  std::string reload_error_;
  std::set<std::string> failing_parts_;
  Clock::time_point next_report_ = Clock::now() + std::chrono::seconds(1);
};

}  // namespace npu
