// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/perspective.h"

#include <cmath>
#include <numbers>

namespace npu {
namespace {

// Avoids hypot, whose last bit differs between C libraries and would change a crop's pixels.
float edge_length(Point from, Point to) {
  return std::sqrt((to.x - from.x) * (to.x - from.x) + (to.y - from.y) * (to.y - from.y));
}

bool is_convex(const Quad& quad) {
  for (size_t i = 0; i < 4; ++i) {
    if (!(side_of(quad.corners[i], quad.corners[(i + 1) % 4], quad.corners[(i + 2) % 4]) > 0))
      return false;
  }
  return true;
}

}  // namespace

Quad Quad::turned(const Box& box, float radians) {
  const Point centre = box.centre();
  const float cos = std::cos(radians), sin = std::sin(radians);
  const Affine turn{cos, -sin, centre.x, sin, cos, centre.y};
  const float x = box.width / 2, y = box.height / 2;
  return Quad{{{{-x, -y}, {x, -y}, {x, y}, {-x, y}}}}.moved(turn);
}

std::optional<Quad> Quad::through(std::span<const Point> points) {
  if (points.size() != 4) return std::nullopt;
  Quad quad{{points[0], points[1], points[2], points[3]}};
  // One of the six orders of the last three points runs clockwise, if the shape is convex.
  std::array<size_t, 3> order{1, 2, 3};
  while (!is_convex(quad)) {
    if (!std::ranges::next_permutation(order).found) return std::nullopt;
    quad = {{points[0], points[order[0]], points[order[1]], points[order[2]]}};
  }
  Quad best = quad;
  for (int turns = 1; turns < 4; ++turns) {
    quad = quad.on_its_side();
    if (std::abs(quad.angle()) < std::abs(best.angle())) best = quad;
  }
  return best;
}

float Quad::width() const {
  return (edge_length(corners[0], corners[1]) + edge_length(corners[3], corners[2])) / 2;
}

float Quad::height() const { return on_its_side().width(); }

float Quad::area() const {
  const auto& [a, b, c, d] = corners;
  return (side_of(a, b, c) + side_of(a, c, d)) / 2;
}

float Quad::angle() const {
  const auto& [a, b, c, d] = corners;
  return std::atan2(b.y - a.y + c.y - d.y, b.x - a.x + c.x - d.x) * 180 / std::numbers::pi_v<float>;
}

Box Quad::bounds() const {
  Box box{corners[0].x, corners[0].y, 0, 0};
  for (const Point corner : corners) box = box.bounds_with({corner.x, corner.y, 0, 0});
  return box;
}

Quad Quad::grown(float fraction) const {
  const auto beyond = [&](Point from, Point to) {
    return Point{to.x + (to.x - from.x) * fraction, to.y + (to.y - from.y) * fraction};
  };
  const auto widened = [&](const Quad& quad) {
    const auto& [a, b, c, d] = quad.corners;
    return Quad{{beyond(b, a), beyond(a, b), beyond(d, c), beyond(c, d)}};
  };
  return widened(widened(*this).on_its_side()).on_its_side().on_its_side().on_its_side();
}

Quad Quad::moved(const Affine& map) const {
  const auto& [a, b, c, d] = corners;
  if (map.xx * map.yy < map.xy * map.yx) return {{map(b), map(a), map(d), map(c)}};
  return {{map(a), map(b), map(c), map(d)}};
}

std::optional<Homography> Homography::between(const Box& from, const Quad& to) {
  if (!is_convex(to)) return std::nullopt;
  // From the unit square. Three corners fix the numerator for any divisor, and the fourth gives two
  // linear equations for the divisor's slopes.
  const auto& [a, b, c, d] = to.corners;
  const double right_x = b.x - c.x, right_y = b.y - c.y, bottom_x = d.x - c.x, bottom_y = d.y - c.y;
  const double skew_x = a.x - d.x - right_x, skew_y = a.y - d.y - right_y;
  const double determinant = right_x * bottom_y - right_y * bottom_x;
  const double across = (skew_x * bottom_y - skew_y * bottom_x) / determinant;
  const double down = (right_x * skew_y - right_y * skew_x) / determinant;
  const Homography from_square{{b.x * (1 + across) - a.x, d.x * (1 + down) - a.x, a.x,
                                b.y * (1 + across) - a.y, d.y * (1 + down) - a.y, a.y},
                               across,
                               down};
  return from_square.after(Affine::between(from, {0, 0, 1, 1}));
}

Point Homography::operator()(Point point) const { return near(point)(point); }

Box Homography::operator()(const Box& box) const {
  if (is_affine()) return numerator(box);
  const auto& map = *this;
  return Quad{{map(Point{box.x, box.y}), map(Point{box.right(), box.y}),
               map(Point{box.right(), box.bottom()}), map(Point{box.x, box.bottom()})}}
      .bounds();
}

Homography Homography::then(const Affine& next) const {
  Affine top = numerator.then({next.xx, next.xy, 0, next.yx, next.yy, 0});
  top = {top.xx + next.x0 * wx, top.xy + next.x0 * wy, top.x0 + next.x0 * w0,
         top.yx + next.y0 * wx, top.yy + next.y0 * wy, top.y0 + next.y0 * w0};
  return {top, wx, wy, w0};
}

Homography Homography::after(const Affine& first) const {
  return {first.then(numerator), wx * first.xx + wy * first.yx, wx * first.xy + wy * first.yy,
          divisor(first.x0, first.y0)};
}

Affine Homography::near(Point point) const {
  const Affine& top = numerator;
  const double w = divisor(point.x, point.y);
  const double x = (top.xx * point.x + top.xy * point.y + top.x0) / w;
  const double y = (top.yx * point.x + top.yy * point.y + top.y0) / w;
  return Affine::translation(-point.x, -point.y)
      .then({(top.xx - x * wx) / w, (top.xy - x * wy) / w, x, (top.yx - y * wx) / w,
             (top.yy - y * wy) / w, y});
}

}  // namespace npu
