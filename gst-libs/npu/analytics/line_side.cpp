// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/analytics/line_side.h"

#include <cmath>
#include <utility>

namespace npu {
namespace {

/// Within this share of the margin, a track is on the line and on neither side. With the default
/// margin, that is about the median error of a detection on MOT17.
constexpr float on_the_line = 0.125F;

float distance_from(const Zone& line, Point point) {
  const Point from = line.points[0], to = line.points[1];
  return side_of(from, to, point) / std::hypot(to.x - from.x, to.y - from.y);
}

}  // namespace

LineSide::LineSide(const Zone& line, const TrackPosition& first) {
  const float distance = distance_from(line, first.detected);
  if (std::abs(distance) >= on_the_line * first.margin) distance_ = distance;
}

void LineSide::step(const Zone& line, Point before, Point now) {
  const Point from = line.points[0], to = line.points[1];
  if ((side_of(from, to, before) > 0) == (side_of(from, to, now) > 0)) return;
  passed_between_ends_ = (side_of(before, now, from) > 0) != (side_of(before, now, to) > 0);
}

void LineSide::take_over(LineSide& lost, const Zone& line, Point before, Point now) {
  if (lost.distance_ == 0) return;
  *this = std::exchange(lost, {});
  step(line, before, now);
}

std::optional<bool> LineSide::move(const Zone& line, Point before, const TrackPosition& now) {
  step(line, before, now.detected);
  const float distance = distance_from(line, now.detected);
  const bool forward = distance > 0;
  const float smoothed = distance_from(line, now.smoothed);
  if (std::abs(distance) < now.margin || (forward ? smoothed : -smoothed) < now.margin)
    return std::nullopt;
  const bool has_crossed = distance_ * distance < 0 && passed_between_ends_;
  if (distance != 0) distance_ = distance;
  has_crossed_narrowly_ = false;
  return has_crossed ? std::optional(forward) : std::nullopt;
}

std::optional<bool> LineSide::end(const Zone& line, const TrackPosition& last) {
  if (!passed_between_ends_ || has_crossed_narrowly_) return std::nullopt;
  const float distance = distance_from(line, last.detected);
  if (distance_ * distance >= 0 || std::abs(distance) < on_the_line * last.margin)
    return std::nullopt;
  if (distance * distance_from(line, last.smoothed) <= 0) return std::nullopt;
  // The box of somebody who stands on the line trembles from side to side, but gets nowhere.
  if (std::abs(distance - distance_) < last.margin) return std::nullopt;
  distance_ = distance;
  has_crossed_narrowly_ = true;
  return distance > 0;
}

}  // namespace npu
