// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/camera_shift.h"

#include <algorithm>
#include <cmath>

namespace npu {
namespace {

/// At most this many tracks are used, which bounds the work.
constexpr size_t max_tracks = 24;

/// How well a shift lays the expected boxes onto detections.
struct Alignment {
  Point shift;
  float fit = 0;  ///< The sum of the squares of each box's best intersection over union.
  std::vector<float> errors_x, errors_y;  ///< What remains, for the boxes that fit.
};

Alignment align(std::span<const Box> expected, std::span<const Box> detected, Point shift) {
  Alignment alignment{shift};
  for (Box box : expected) {
    box.x += shift.x;
    box.y += shift.y;
    const Box best = std::ranges::max(detected, {}, [&](const Box& one) { return iou(box, one); });
    const float overlap = iou(box, best);
    alignment.fit += overlap * overlap;
    if (overlap < 0.4F) continue;
    alignment.errors_x.push_back(best.centre().x - box.centre().x);
    alignment.errors_y.push_back(best.centre().y - box.centre().y);
  }
  return alignment;
}

/// The shifts that take a few of the boxes to the nearest detections of much the same size.
std::vector<Point> possible_shifts(std::span<const Box> expected, std::span<const Box> detected) {
  std::vector<Point> all;
  for (const Box& box : expected.first(std::min<size_t>(expected.size(), 6))) {
    std::vector<Point> shifts;
    for (const Box& other : detected) {
      if (iou(Box::around(other.centre(), box.width, box.height), other) > 0.7F)
        shifts.push_back({other.centre().x - box.centre().x, other.centre().y - box.centre().y});
    }
    std::ranges::sort(shifts, {}, [](Point one) { return one.x * one.x + one.y * one.y; });
    std::copy_n(shifts.begin(), std::min<size_t>(shifts.size(), 4), std::back_inserter(all));
  }
  return all;
}

float median_of(std::vector<float>& values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Point estimate_camera_shift(std::span<Object* const> detections, std::span<const Track> tracks,
                            Point picture_shift, const TrackTuning& tuning) {
  std::vector<Box> expected, detected;
  for (const Track& track : tracks) {
    if (track.misses == 0 && expected.size() < max_tracks) expected.push_back(track.motion.box());
  }
  for (const Object* detection : detections) detected.push_back(detection->box);
  if (expected.empty() || detected.empty()) return {};

  Alignment best = align(expected, detected, {});
  const float unshifted = best.fit;
  const auto consider = [&](Point shift, float min_gain) {
    Alignment other = align(expected, detected, shift);
    if (other.fit > std::max(best.fit, unshifted + min_gain)) best = std::move(other);
  };
  if (picture_shift.x != 0 || picture_shift.y != 0) consider(picture_shift, 0.1F);
  // Any one box fits some shift perfectly, so a shift that the picture does not show must gain
  // more.
  if (const auto count = static_cast<float>(expected.size()); best.fit < 0.35F * count) {
    for (const Point shift : possible_shifts(expected, detected))
      consider(shift, 1.2F + 0.15F * count);
  }
  if (best.errors_x.size() < 3) return best.shift;
  const auto tracks_that_fit = static_cast<float>(best.errors_x.size());
  const float share = tracks_that_fit / (tracks_that_fit + tuning.tracks_for_half_weight);
  return {best.shift.x + share * median_of(best.errors_x),
          best.shift.y + share * median_of(best.errors_y)};
}

}  // namespace npu
