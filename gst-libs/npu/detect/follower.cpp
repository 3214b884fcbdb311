// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/detect/follower.h"

#include <algorithm>

namespace npu {
namespace {

/// The model looks at a new track until it has this many detections, which give its speed.
constexpr int min_detections = 3;
/// An object that is in its place and this similar to its template has not changed.
constexpr float still_similarity = 0.9F;
/// The frame's edge changes the area of a box that comes or goes. Past this share, the template no
/// longer shows what is in view.
constexpr float max_change_at_edge = 0.1F;

}  // namespace

std::vector<LookTarget> Follower::advance(const LayeredFrame& layered, const Motion& motion,
                                          const Tracker& tracker, float seconds, float threshold) {
  using enum LookTarget::State;
  // `expected` is where the object's speed would take it.
  const auto follow = [&](Followed& object, const Box& expected) {
    LookTarget& target = object.target;
    const Box before = target.box;
    target.seconds_unseen += seconds;
    target.reach = before;
    const bool has_motion = std::ranges::any_of(
        motion.boxes, [&](const Box& box) { return box.intersection(before).area() > 0; });
    if (!has_motion && target.state == still) return;
    const Template::Match match = object.pattern.find(layered, expected.centre(), resizer_);
    const float growth = match.box.area() / object.detection.box.area();
    if (match.similarity < threshold || std::abs(growth - 1) > max_change_at_edge) {
      target.state = unsure;
      target.box = expected;
    } else {
      const bool is_in_place = iou(match.box, object.detection.box) > 0.99F;
      target.state = is_in_place && match.similarity >= still_similarity ? still : followed;
      target.box = match.box;
    }
    target.reach = before.bounds_with(target.box);
  };

  for (Followed& object : objects_) {
    if (!object.detection.track()) follow(object, Box(object.target.box));
  }
  forget_if([](const Followed& object) {
    return !object.detection.track() && object.target.state == unsure;
  });

  std::vector<LookTarget> targets;
  for (const auto& [detection, pattern, target] : objects_) {
    if (!detection.track() && iou(target.box, detection.box) < 0.99F)
      targets.emplace_back(target).state = weak;
  }
  for (const Track& track : tracker.tracks()) {
    KalmanFilter motion_of_track = track.motion;
    motion_of_track.predict(seconds);
    const Box expected = motion_of_track.box();
    const auto object = std::ranges::find(
        objects_, track.key().number, [](const Followed& one) { return one.detection.track(); });
    if (object == objects_.end()) {
      targets.push_back({track.misses > 0 ? lost : unsure, expected,
                         expected.bounds_with(track.last.object.box),
                         track.seconds_unseen + seconds});
      continue;
    }
    follow(*object, expected);
    LookTarget& target = targets.emplace_back(object->target);
    if (track.detections < min_detections && target.state != unsure) target.state = young;
  }
  return targets;
}

void Follower::add(const Object& detection, const LayeredFrame& layered) {
  if (detection.track())
    forget_if([&](const Followed& one) { return one.detection.track() == detection.track(); });
  if (std::min(detection.box.width, detection.box.height) < 1) return;
  objects_.push_back({detection,
                      Template(layered, detection.box, resizer_),
                      {LookTarget::State::still, detection.box, detection.box}});
}

}  // namespace npu
