// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/analytics/zone_map.h"

#include <cmath>

#include "npu/base/file.h"
#include "npu/base/yaml.h"
#include "npu/image/image.h"
#include "npu/image/parse.h"

namespace npu {
namespace {

constexpr size_t max_zones = 4096, max_polygon_points = 4096;
/// Each event lists the zones that its track has been in, so their cost grows with this squared.
constexpr int max_overlapping_zones = 256;

Box bounds_of(const Zone& zone) {
  const auto [left, right] = std::ranges::minmax(zone.points, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(zone.points, {}, &Point::y);
  return {left.x, top.y, right.x - left.x, bottom.y - top.y};
}

void check_overlaps(const std::vector<Zone>& zones, const YamlValue& top) {
  std::vector<Box> areas;
  for (const Zone& zone : zones) {
    if (zone.kind == Zone::Kind::area) areas.push_back(bounds_of(zone));
  }
  for (const Box& area : areas) {
    const Point middle = area.centre();
    const auto layers = std::ranges::count_if(areas, [&](const Box& box) {
      return middle.x >= box.x && middle.x <= box.right() && middle.y >= box.y &&
             middle.y <= box.bottom();
    });
    if (layers > max_overlapping_zones) {
      top.fail(fmt::format("{} zones overlap at ({}, {}), past the limit of {}", layers, middle.x,
                           middle.y, max_overlapping_zones));
    }
  }
}

void require_in_view(const Zone& zone, Size frame) {
  const Box bounds = bounds_of(zone);
  const Box view = Box::of(frame);
  if (bounds.right() < 0 || bounds.bottom() < 0 || bounds.x > view.width ||
      bounds.y > view.height) {
    throw Error(
        ErrorKind::settings,
        "'{}' lies outside the frame, which is {}. Set 'size' in the zones file to that of the "
        "picture that its points are from.",
        zone.name, to_string(frame));
  }
}

Zone read_zone(const YamlValue& entry, Zone::Kind kind, const ZoneMap& map) {
  Zone zone{.name = entry.key(), .kind = kind, .points = parse_points(entry)};
  const std::vector<Point>& points = zone.points;
  if (kind == Zone::Kind::line) {
    if (points.size() != 2 ||
        std::hypot(points[0].x - points[1].x, points[0].y - points[1].y) == 0) {
      entry.fail("a line is two different points: [[x, y], [x, y]]");
    }
  } else if (points.size() < 3) {
    entry.fail("a polygon is at least three points: [[x, y], [x, y], [x, y]]");
  } else if (points.size() > max_polygon_points) {
    entry.fail(
        fmt::format("it has {} points, past the limit of {}", points.size(), max_polygon_points));
  } else if (crosses_itself(points)) {
    entry.fail(
        "its edges cross each other, so it does not cover the area between its points. List the "
        "points in their order around it.");
  }
  const auto is_fraction = [](Point point) { return point.x <= 1 && point.y <= 1; };
  if (!map.size && std::ranges::all_of(points, is_fraction)) {
    entry.fail("points are in pixels. For fractions of the frame, add the line 'size: [1, 1]'.");
  }
  return zone;
}

}  // namespace

ZoneMap ZoneMap::read(const std::string& path) { return parse(read_text(path), path); }

ZoneMap ZoneMap::parse(const std::string& text, const std::string& origin) {
  const YamlValue top = YamlValue::parse(text, origin);
  top.check_version(version);
  top.allow({"version", "size", "anchor", "margin", "min-dwell", "zones", "exclusions", "lines"});
  ZoneMap map;
  if (const auto size = top.find("size")) {
    const std::vector<YamlValue> sides = size->items();
    if (sides.size() != 2) size->fail("expected [width, height]");
    map.size = {sides[0].integer(1, max_side), sides[1].integer(1, max_side)};
  }
  if (const auto anchor = top.find("anchor")) {
    map.anchor_at_bottom = anchor->choice(EnumNames<int, 3>{{"center", "centre", "bottom"}}) == 2;
  }
  if (const auto margin = top.find("margin"))
    map.margin = static_cast<float>(margin->number(0, 10));
  if (const auto dwell = top.find("min-dwell")) map.min_dwell = dwell->number(0, 86'400);
  for (const auto& [key, kind] : {std::pair("zones", Zone::Kind::area),
                                  {"exclusions", Zone::Kind::exclusion},
                                  {"lines", Zone::Kind::line}}) {
    const auto section = top.find(key);
    for (const YamlValue& entry : section ? section->entries() : std::vector<YamlValue>()) {
      if (map.zones.size() == max_zones)
        entry.fail(fmt::format("there are zones and lines past the limit of {}", max_zones));
      map.zones.push_back(read_zone(entry, kind, map));
    }
  }
  check_overlaps(map.zones, top);
  // `zones: {}` says that there are none on purpose.
  const auto zones = top.find("zones");
  if (map.zones.empty() && !(zones && zones->is_mapping()))
    top.fail("there are no zones, exclusions or lines");
  return map;
}

std::vector<Zone> ZoneMap::scaled_to(Size frame) const {
  const Affine to_frame = Affine::between(Box::of(size.value_or(frame)), Box::of(frame));
  std::vector<Zone> scaled = zones;
  for (Zone& zone : scaled) {
    for (Point& point : zone.points) point = to_frame(point);
    require_in_view(zone, frame);
  }
  return scaled;
}

Occupancy parse_occupancy(const std::string& text, const std::string& origin) {
  Occupancy occupancy;
  if (text.empty()) return occupancy;
  for (const YamlValue& zone : YamlValue::parse(text, origin).entries())
    occupancy[zone.key()] = zone.integer(0, max_occupancy);
  return occupancy;
}

}  // namespace npu
