// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/publish/json_lines.h"

#include <cmath>
#include <ctime>

#include "npu/base/json.h"
#include "npu/model/model.h"

namespace npu {
namespace {

/// Rounds to a multiple of 1 / `per_unit`. Further digits are noise, and would double the line's
/// length.
double rounded(double value, double per_unit) { return std::round(value * per_unit) / per_unit; }
double pixels(float value) { return rounded(value, 100); }
double fraction(float value) { return rounded(value, 10'000); }
Json to_json(Point point) { return {pixels(point.x), pixels(point.y)}; }
Json to_json(const Box& box) {
  return {pixels(box.x), pixels(box.y), pixels(box.width), pixels(box.height)};
}
Json to_json(const Class& one) {
  return {{"index", one.index}, {"label", one.label}, {"score", fraction(one.score)}};
}

Json to_json(const std::vector<Class>& classes) {
  Json list = Json::array();
  for (const Class& one : classes) list.push_back(to_json(one));
  return list;
}

std::string utc(std::chrono::system_clock::time_point time) {
  const auto milliseconds =
      std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count();
  const auto seconds = static_cast<std::time_t>(milliseconds / 1000);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", parts.tm_year + 1900,
                     parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     milliseconds % 1000);
}

Json to_json(const Identity& identity) {
  return {{"name", identity.name}, {"similarity", fraction(identity.similarity)}};
}

Json to_json(const FrameStamp& stamp) {
  Json json{{"frame", stamp.frame}};
  if (stamp.pts) json["pts"] = rounded(*stamp.pts, 1e6);
  json["time"] = utc(stamp.time);
  if (!stamp.source.empty()) json["source"] = stamp.source;
  return json;
}

template <class Shape>
Json runs_of(const Shape& shape, const Box& box, Size frame) {
  const Rect rect = pixels_centred_in(box, frame);
  const std::vector<uint8_t> values = rasterise(shape, rect);
  std::vector<ptrdiff_t> runs;
  for (auto first = values.begin(), end = first; first != values.end(); first = end) {
    end = std::find_if(first, values.end(), [&](uint8_t value) { return value != *first; });
    runs.insert(runs.end(), {*first, end - first});
  }
  return {{"rect", {rect.x, rect.y, rect.width, rect.height}}, {"runs", runs}};
}

/// Writes one frame's results.
class Writer {
 public:
  Writer(Size frame, Detail detail) : frame_(frame), detail_(detail) {}

  Json operator()(const std::vector<float>& values) const {
    Json list;
    for (const float value : values) list.push_back(fraction(value));
    return values.size() == 1 ? list[0] : list;
  }

  Json operator()(const std::vector<Class>& classes) const {
    Json best = to_json(classes.at(0));
    if (classes.size() > 1) best["classes"] = to_json(classes);
    return best;
  }

  Json operator()(const std::vector<Keypoint>& points) const {
    Json list = Json::array();
    for (const Keypoint& point : points) {
      list.push_back(to_json(point.at));
      if (point.score) list.back().push_back(fraction(*point.score));
    }
    return list;
  }

  Json operator()(const Text& text) const {
    return {{"text", text.text}, {"score", fraction(text.score)}};
  }

  Json operator()(const Segmentation& segmentation) const {
    Json json{{"areas", to_json(segmentation.areas)}};
    if (detail_.masks) json["mask"] = runs_of(segmentation, segmentation.box, frame_);
    return json;
  }

  Json operator()(const Flow& flow) const {
    const Rect part = pixels_centred_in(flow.grid.to_frame.inverse()(flow.box), flow.grid.size);
    const double cells = std::max(1, part.width * part.height);
    double mean_x = 0, mean_y = 0, max_squared = 0;
    std::vector<double> vectors;
    for (int y = part.y; y < part.bottom(); ++y) {
      for (int x = part.x; x < part.right(); ++x) {
        const Point move = flow.at(x, y);
        mean_x += move.x / cells;
        mean_y += move.y / cells;
        max_squared = std::max<double>(max_squared, move.x * move.x + move.y * move.y);
        if (detail_.masks) vectors.insert(vectors.end(), {pixels(move.x), pixels(move.y)});
      }
    }
    Json json{{"mean", {rounded(mean_x, 100), rounded(mean_y, 100)}},
              {"max", rounded(std::sqrt(max_squared), 100)}};
    if (detail_.masks)
      json["field"] = {
          {"box", to_json(flow.box)}, {"size", {part.width, part.height}}, {"vectors", vectors}};
    return json;
  }

  /// Adds the embeddings and attributes of an object or of the frame.
  void add_stage_outputs(Json& json, const std::vector<Embedding>& embeddings,
                         const std::vector<Attribute>& attributes, bool is_frame) const {
    // Two stages may have cards with the same name.
    const auto slot = [&](const Model& model) -> Json& {
      std::string key = model.card.name;
      for (int n = 2; json["attributes"].contains(key); ++n)
        key = fmt::format("{}-{}", model.card.name, n);
      return json["attributes"][key];
    };
    for (const Attribute& attribute : attributes) {
      const auto* classes = std::get_if<std::vector<Class>>(&attribute.value);
      if (classes && is_frame && !json.contains("classes")) {
        json["classes"] = to_json(*classes);
      } else {
        slot(*attribute.model) = std::visit(*this, attribute.value);
      }
    }
    for (size_t i = 0; detail_.embeddings && i < embeddings.size(); ++i) {
      Json& values = i == 0 ? json["embedding"] : slot(*embeddings[i].model);
      for (const float value : embeddings[i].values) values.push_back(rounded(value, 1e6));
    }
  }

  Json object(const Object& object) const {
    Json json{{"id", object.id}};
    if (object.parent) json["parent"] = *object.parent;
    if (object.stage) json["stage"] = *object.stage;
    json["label"] = object.label;
    if (object.class_index) json["class"] = *object.class_index;
    json["score"] = fraction(object.score);
    json["box"] = to_json(object.box);
    if (object.corners) {
      json["angle"] = rounded(object.corners->angle(), 100);
      for (const Point point : object.corners->corners) json["corners"].push_back(to_json(point));
    }
    for (const Point point : object.landmarks) json["landmarks"].push_back(to_json(point));
    for (const float score : object.landmark_scores)
      json["landmark_scores"].push_back(fraction(score));
    if (object.mask && detail_.masks) json["mask"] = runs_of(*object.mask, object.box, frame_);
    if (object.track()) json["track"] = *object.track();
    if (object.predicted) json["predicted"] = true;
    for (const ZonePresence& presence : object.zones) {
      json["zones"].push_back(presence.zone);
      if (presence.seconds) json["dwell"][presence.zone] = rounded(*presence.seconds, 1000);
    }
    for (const Crossing& crossing : object.crossings) {
      json["crossed"][crossing.line] = crossing.forward ? "forward" : "backward";
    }
    if (object.identity) json["identity"] = to_json(*object.identity);
    add_stage_outputs(json, object.embeddings, object.attributes, false);
    return json;
  }

  /// Adds what later stages found about the subject of an event, or about a child of it.
  template <class Subject>
  void add_attributes_and_children(Json& json, const Subject& subject) const {
    add_stage_outputs(json, {}, subject.attributes, false);
    for (const Child& child : subject.children) {
      Json entry{
          {"label", child.label}, {"score", fraction(child.score)}, {"box", to_json(child.box)}};
      if (child.track) entry["track"] = *child.track;
      if (child.identity) entry["identity"] = to_json(*child.identity);
      add_attributes_and_children(entry, child);
      json["children"].push_back(std::move(entry));
    }
  }

 private:
  Size frame_;
  Detail detail_;
};

Json to_json(const Embedding& embedding) {
  const Model& model = *embedding.model;
  Json json{{"embedder", {{"name", model.card.name}, {"space", model.space()}}}};
  Writer({}, {.embeddings = true}).add_stage_outputs(json, {embedding}, {}, false);
  return json;
}

}  // namespace

std::string result_line(const FrameStamp& stamp, const Results& results, Detail detail) {
  const Writer writer(results.frame, detail);
  Json json = to_json(stamp);
  json["width"] = results.frame.width;
  json["height"] = results.frame.height;
  json["inferred"] = results.inferred();
  for (const Stage& stage : results.stages)
    json["stages"].push_back(Stage::state_names.of(stage.state));
  writer.add_stage_outputs(json, results.embeddings, results.attributes, true);
  if (results.motion) {
    Json& boxes = json["motion"] = Json::array();
    for (const Box& box : results.motion->boxes) boxes.push_back(to_json(box));
    if (results.motion->camera_moved) json["camera_moved"] = true;
  }
  if (!results.ended_tracks.empty()) json["ended"] = results.ended_tracks;
  for (const Zone& zone : results.zones) {
    if (zone.kind == Zone::Kind::area) {
      json["zones"][zone.name] = {{"count", zone.count}, {"entered", zone.totals.entered}};
    } else if (zone.kind == Zone::Kind::line) {
      json["lines"][zone.name] = {{"forward", zone.totals.forward},
                                  {"backward", zone.totals.backward}};
    }
  }
  for (const auto& [track, crossing] : results.lost_crossings) {
    json["crossed"].push_back({{"track", track.number},
                               {"line", crossing.line},
                               {"direction", crossing.forward ? "forward" : "backward"}});
  }
  Json& objects = json["objects"] = Json::array();
  for (const Object& object : results.objects) objects.push_back(writer.object(object));
  return to_text(json) + '\n';
}

std::string event_line(const FrameStamp& stamp, const TrackEvent& event, Detail detail) {
  Json json{{"event", TrackEvent::kind_names.of(event.kind)}};
  json.update(to_json(stamp));
  json["track"] = event.track;
  json["visit"] = event.visit;
  json["label"] = event.label;
  json["box"] = to_json(event.box);
  json["seconds"] = rounded(event.seconds, 1000);
  if (event.identity) json["identity"] = to_json(*event.identity);
  if (event.kind == TrackEvent::Kind::crossed) {
    json["line"] = event.place;
    json["direction"] = event.forward ? "forward" : "backward";
  } else if (!event.place.empty()) {
    json["zone"] = event.place;
  }
  if (event.kind == TrackEvent::Kind::left && !event.zones.empty()) json["zones"] = event.zones;
  const Writer writer({}, detail);
  writer.add_attributes_and_children(json, event);
  if (!event.crop.empty()) json["crop"] = event.crop;
  if (event.embedding && (detail.quality || detail.embeddings))
    json["quality"] = rounded(event.embedding->quality, 100);
  if (event.embedding && detail.embeddings) json.update(to_json(*event.embedding));
  return to_text(json) + '\n';
}

std::string embedding_text(const Embedding& embedding) { return to_text(to_json(embedding)); }

}  // namespace npu
