// SPDX-License-Identifier: LGPL-2.1-or-later
// Usage: tracker-replay FILE. FILE is JSON with clips of detections, as replay.py writes it.
//
// Each line of the input has other constants: the members of TrackTuning and CountTuning, in their
// order. For each, it tracks and counts every clip, and prints a line with the scores and the
// totals.
#include <bit>
#include <iostream>

#include "eval/mot_scores.h"
#include "npu/analytics/zones.h"
#include "npu/base/json.h"
#include "npu/track/tracker.h"

namespace npu {
namespace {

struct Clip {
  Size frame;
  float frame_seconds;
  MotFrames detections, labels;
  std::optional<ZoneMap> zones;
};

/// Each row is the id, the box, the score and the class.
MotFrames frames_in(const Json& json) {
  MotFrames frames;
  for (const Json& rows : json) {
    frames.emplace_back();
    for (const Json& row : rows)
      frames.back().push_back({row[0], {row[1], row[2], row[3], row[4]}, row[5], row[6]});
  }
  return frames;
}

Clip clip_in(const Json& json) {
  Clip clip{{json["size"][0], json["size"][1]},
            1 / json["rate"].get<float>(),
            frames_in(json["detections"]),
            frames_in(json["labels"])};
  if (!json["zones"].is_null()) clip.zones = ZoneMap::parse(json["zones"], "zones");
  return clip;
}

template <class Tuning>
Tuning tuning_in(const Json& json) {
  using Values = std::array<float, sizeof(Tuning) / sizeof(float)>;
  if (json.size() != Values().size()) throw Error("the constants are not those of this build");
  return std::bit_cast<Tuning>(json.get<Values>());
}

/// Adds the clip's scores to `counts`, and returns the total of each zone and line.
Json replay(const Clip& clip, const TrackTuning& track_tuning, const CountTuning& count_tuning,
            MotCounts& counts) {
  Tracker tracker(track_tuning);
  std::optional<ZoneWatcher> watcher;
  if (clip.zones) watcher.emplace(*clip.zones, Occupancy(), count_tuning);
  MotFrames tracks;
  Results results;
  for (const std::vector<MotBox>& detections : clip.detections) {
    results = {.frame = clip.frame};
    for (const MotBox& one : detections)
      results.add({.label = "person", .score = one.score, .box = one.box});
    tracker.update(results, {}, {clip.frame_seconds});
    const double seconds = clip.frame_seconds * static_cast<double>(tracks.size());
    if (watcher) watcher->update(results, Selection(), seconds);
    tracks.emplace_back();
    for (const Object& object : results.objects) {
      if (object.track()) tracks.back().push_back({*object.track(), object.box});
    }
  }
  if (watcher) {
    // On a frame after the end, all tracks are lost.
    results = {.frame = clip.frame};
    watcher->update(results, Selection(), clip.frame_seconds * static_cast<double>(tracks.size()));
  }
  if (!clip.labels.empty()) counts += score_tracks(clip.labels, std::move(tracks));
  Json totals = Json::object();
  for (const Zone& zone : results.zones)
    totals[zone.name] = zone.totals.entered + zone.totals.forward + zone.totals.backward;
  return totals;
}

}  // namespace
}  // namespace npu

int main(int count, char** arguments) try {
  using namespace npu;
  if (count != 2) return 1;
  std::vector<Clip> clips;
  for (const Json& clip : read_json(arguments[1])) clips.push_back(clip_in(clip));
  for (std::string line; std::getline(std::cin, line);) {
    const Json constants = Json::parse(line);
    const auto track_tuning = tuning_in<TrackTuning>(constants.at("tracker"));
    const auto count_tuning = tuning_in<CountTuning>(constants.at("zones"));
    MotCounts counts;
    Json totals;
    for (const Clip& clip : clips)
      totals.push_back(replay(clip, track_tuning, count_tuning, counts));
    std::cout << Json{{"hota", counts.hota()},
                      {"idf1", counts.idf1()},
                      {"switches", counts.switches},
                      {"totals", totals}}
              << std::endl;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
