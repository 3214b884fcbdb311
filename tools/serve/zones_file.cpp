// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/zones_file.h"

#include <cmath>

#include "npu/analytics/zones.h"
#include "npu/base/file.h"
#include "npu/gallery/gallery.h"
#include "serve/config.h"

namespace npu {

std::string zones_file_of(const std::string& data_folder, const std::string& camera) {
  return fmt::format("{}/zones/{}.yaml", data_folder, slug_of(camera));
}

void create_zones_file(const std::string& path) {
  if (!is_file(path)) write_file(path, "version: 1\nsize: [1, 1]\nzones: {}\n");
}

Json zones_as_json(const std::string& path) {
  const ZoneMap map = ZoneMap::read(path);
  const auto rounded = [](double value) { return std::round(value * 10'000) / 10'000; };
  Json json{{"version", ZoneMap::version},
            {"anchor", map.anchor_at_bottom ? "bottom" : "center"},
            {"margin", rounded(map.margin)},
            {"min-dwell", map.min_dwell}};
  if (map.size) json["size"] = {map.size->width, map.size->height};
  const std::array sections{"zones", "exclusions", "lines"};
  for (const char* section : sections) json[section] = Json::object();
  for (const Zone& zone : map.zones) {
    Json& points = json[sections.at(static_cast<size_t>(zone.kind))][zone.name];
    for (const Point point : zone.points) points.push_back({rounded(point.x), rounded(point.y)});
  }
  return json;
}

void save_zones(const std::string& path, const std::string& text, Size frame) {
  with_kind(ErrorKind::settings, [&] {
    const ZoneMap map = ZoneMap::parse(text, "zones");
    if (map.size || !frame.empty()) map.scaled_to(map.size.value_or(frame));
    for (const Zone& zone : map.zones) {
      check_name(zone.name);
      if (crosses_itself(zone.points)) throw Error("the edges of '{}' cross each other", zone.name);
    }
  });
  write_file(path, text);
}

}  // namespace npu
