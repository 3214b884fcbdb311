// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <optional>
#include <span>

#include "npu/image/geometry.h"

namespace npu {

/// The outline of something flat that is turned or seen at a slant. The corners run clockwise on
/// the screen, from the object's own top left.
struct Quad {
  std::array<Point, 4> corners;

  /// `box`, turned clockwise about its centre.
  static Quad turned(const Box& box, float radians);
  /// Orders four points so that the top edge is the one that points most nearly to the right.
  /// Returns nullopt unless they are the corners of a convex shape.
  static std::optional<Quad> through(std::span<const Point> points);

  /// The mean length of the top and bottom edges, and that of the other two.
  float width() const;
  float height() const;
  float area() const;
  /// The mean direction of the top and bottom edges, in degrees clockwise, from -180 to 180.
  float angle() const;
  Box bounds() const;
  /// Like Box::grown, along the object's own sides.
  Quad grown(float fraction) const;
  /// The same outline, with the right edge as its top.
  Quad on_its_side() const { return {{corners[1], corners[2], corners[3], corners[0]}}; }
  /// A mirroring `map` keeps the corners clockwise.
  Quad moved(const Affine& map) const;
};

/// A projective transform: numerator(x, y) divided by wx x + wy y + w0.
struct Homography {
  Affine numerator;
  double wx = 0, wy = 0, w0 = 1;

  /// Takes the corners of `from` to those of `to`. Returns nullopt unless `to` is convex.
  static std::optional<Homography> between(const Box& from, const Quad& to);

  double divisor(double x, double y) const { return wx * x + wy * y + w0; }
  Point operator()(Point point) const;
  /// The axis-aligned box around the transformed corners.
  Box operator()(const Box& box) const;
  Homography then(const Affine& next) const;
  Homography after(const Affine& first) const;
  /// The affine transform that is closest to this one around `point`.
  Affine near(Point point) const;
  bool is_affine() const { return wx == 0 && wy == 0 && w0 == 1; }
  bool operator==(const Homography&) const = default;
};

}  // namespace npu
