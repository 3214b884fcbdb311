// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/analytics/visits.h"
#include "npu/analytics/zones.h"
#include "npu/publish/json_lines.h"
#include "support/expect.h"

namespace npu {
namespace counting_test {

const std::string gate = "lines: {gate: [[300, 480], [300, 0]]}";
const std::string hall =
    "size: [640, 480]\nzones: {hall: [[0, 0], [300, 0], [300, 480], [0, 480]]}";

/// A track whose box is 100 pixels wide and high, so that its margin is 20.
struct Walker {
  int64_t track;
  float x, y = 240;
  std::string label = "person";
};

/// Zones and their events at ten frames a second. A track ends as soon as it is not shown.
struct Site {
  ZoneWatcher watcher;
  EventGenerator generator;
  Size frame{640, 480};
  double seconds = 0;
  Results results;
  std::string events;  ///< Those of zones and lines, with their tracks.

  explicit Site(const std::string& zones, const Occupancy& earlier = {})
      : watcher(ZoneMap::parse(zones, "zones"), earlier) {}

  void show(const std::vector<Walker>& walkers, int frames = 1) {
    for (int i = 0; i < frames; ++i) {
      results = {.frame = frame, .trackers = 1};
      for (const auto& [track, x, y, label] : walkers) {
        results.add({.label = label,
                     .box = Box::around({x, y}, 100, 100),
                     .track_key = TrackKey{track, 1}});
        results.live_tracks.push_back({track, 1});
      }
      watcher.update(results, Selection(), seconds += 0.1);
      note(generator.update(results, seconds));
    }
  }
  /// It takes steps of 5 pixels.
  void walk(int64_t track, int from, int to) {
    for (int x = from; x != to; x += to > from ? 5 : -5) show({{track, static_cast<float>(x)}});
    show({{track, static_cast<float>(to)}});
  }
  void note(const std::vector<TrackEvent>& news) {
    for (const TrackEvent& event : news) {
      if (!event.place.empty())
        events += fmt::format("{} {}, ", TrackEvent::kind_names.of(event.kind), event.track);
    }
  }
  int64_t entered() const { return results.zones.at(0).totals.entered; }
  std::pair<int, int> crossed() const {
    return {results.zones.at(0).totals.forward, results.zones.at(0).totals.backward};
  }
};

TEST(Lines, ATrackThatIsLostJustPastALineHasCrossedIt) {
  Site site(gate);
  site.walk(1, 200, 310);
  EXPECT_EQ(site.crossed(), std::pair(0, 0));
  site.show({});
  EXPECT_EQ(site.crossed(), std::pair(1, 0));
  EXPECT_THAT(result_line({}, site.results, {}),
              HasSubstr(R"("crossed":[{"track":1,"line":"gate","direction":"forward"}])"));
  site.note(site.generator.end_all());
  EXPECT_EQ(site.events, "crossed 1, ");
}

TEST(Lines, SoHasOneThatIsThereWhenTheStreamEnds) {
  Site site(gate);
  site.walk(1, 200, 310);
  site.note(site.generator.end_all());
  EXPECT_EQ(site.events, "crossed 1, ");
  site.watcher.clear();
  site.show({});
  EXPECT_EQ(site.crossed(), std::pair(1, 0));
}

TEST(Lines, ATrackThatEndsShortOfALineOrBesideItHasNot) {
  Site site(gate), beside("lines: {gate: [[300, 200], [300, 0]]}");
  site.walk(1, 200, 295);
  beside.walk(1, 200, 310);
  for (Site* one : {&site, &beside}) {
    one->show({});
    EXPECT_EQ(one->crossed(), std::pair(0, 0));
  }
}

TEST(Lines, ATrackThatBeginsJustBeforeALineCrossesIt) {
  Site site(gate);
  site.walk(1, 310, 200);
  EXPECT_EQ(site.crossed(), std::pair(0, 1));
}

TEST(Lines, SomebodyWhoStandsOnALineCrossesOnceHoweverOftenTheyAreLost) {
  Site site(gate);
  site.walk(1, 200, 305);
  for (int track = 2; track < 12; ++track) {
    site.show({});
    site.show({{track, track % 2 == 0 ? 295.F : 305.F}}, 5);
  }
  site.show({});
  site.walk(12, 295, 400);
  EXPECT_EQ(site.crossed(), std::pair(1, 0));
}

TEST(Lines, SomebodyWhoOnlyEverTremblesOnALineHasNotCrossedIt) {
  Site site(gate);
  site.show({{1, 295}}, 5);
  site.show({{1, 305}}, 5);
  site.show({});
  EXPECT_EQ(site.crossed(), std::pair(0, 0));
}

TEST(Lines, SomebodyWhoSwaysOnALineAndIsMissedNowAndThenCrossesOnce) {
  Site site(gate);
  site.walk(1, 200, 315);
  for (int track = 2; track < 8; ++track) {
    site.show({});
    site.show({{track, track % 2 == 0 ? 285.F : 315.F}}, 5);
  }
  site.show({});
  EXPECT_EQ(site.crossed(), std::pair(1, 0));
}

TEST(Lines, ADogThatAppearsBeyondALineDoesNotCrossItForALostPerson) {
  for (const auto& [label, crossings] : {std::pair("dog", 0), {"person", 1}}) {
    Site site(gate);
    site.walk(1, 200, 280);
    site.show({});
    site.show({{2, 325, 240, label}}, 5);
    EXPECT_EQ(site.crossed(), std::pair(crossings, 0)) << label;
  }
}

TEST(Lines, AGuessedBoxCrossesNothingAndAFollowedOneDoes) {
  for (const bool followed : {false, true}) {
    Site site(gate);
    site.walk(1, 200, 280);
    for (int frame = 0; frame < 10; ++frame) {
      site.results = {.frame = site.frame, .trackers = 1, .live_tracks = {{1, 1}}};
      site.results.add({.box = Box::around({340, 240}, 100, 100),
                        .track_key = TrackKey{1, 1},
                        .predicted = true,
                        .followed = followed});
      site.watcher.update(site.results, Selection(), site.seconds += 0.1);
    }
    EXPECT_EQ(site.crossed(), std::pair(followed ? 1 : 0, 0));
  }
}

TEST(Stays, EndOnACameraThatKeepsStalling) {
  Site site(hall);
  site.show({{1, 150}}, 10);
  for (int burst = 0; burst < 3; ++burst) {
    site.seconds += 30;
    site.show({}, 20);
  }
  site.show({{2, 150}});
  EXPECT_EQ(site.entered(), 2);
}

TEST(Stays, TwoWhoShareOneFromBeforeARestartCountAsTwo) {
  Site site(hall, {{"hall", 1}});
  site.show({{1, 150}}, 10);
  site.show({{2, 170}});
  site.show({{1, 150}, {2, 180}}, 3);
  EXPECT_EQ(site.entered(), 1);
}

TEST(Stays, ATrackThatSplitsInAZoneEntersOnceAndKeepsItsDwell) {
  Site site(hall);
  site.show({{1, 150}}, 10);
  site.show({}, 5);
  site.show({{2, 170}}, 6);
  EXPECT_NEAR(site.results.objects[0].zones.at(0).seconds.value(), 2, 1e-6);
  site.walk(2, 170, 400);
  EXPECT_EQ(site.entered(), 1);
  EXPECT_EQ(site.events, "entered 1, exited 1, ");
  site.walk(2, 400, 200);
  EXPECT_EQ(site.entered(), 2);
}

TEST(Stays, ATrackThatBeginsLaterOrElsewhereIsSomebodyElse) {
  for (const auto& [frames_between, y] : {std::pair(50, 100.F), {1, 400.F}}) {
    Site site(hall);
    site.show({{1, 150, 100}}, 10);
    site.show({}, frames_between);
    site.show({{2, 150, y}});
    EXPECT_EQ(site.entered(), 2) << y;
  }
}

TEST(Stays, WhoComesInWhereAnotherHasLeftTheFrameIsSomebodyElse) {
  Site site(hall);
  site.walk(1, 150, 0);
  site.show({});
  site.walk(2, 0, 150);
  EXPECT_EQ(site.entered(), 2);
}

TEST(Stays, IfTheLostTrackComesBackTheyWereTwo) {
  Site site(hall);
  site.show({{1, 150}}, 10);
  Results hidden{.frame = site.frame, .trackers = 1, .live_tracks = {{1, 1}, {2, 1}}};
  hidden.add(
      {.label = "person", .box = Box::around({170, 240}, 100, 100), .track_key = TrackKey{2, 1}});
  site.watcher.update(hidden, Selection(), site.seconds += 0.1);
  site.note(site.generator.update(hidden, site.seconds));
  EXPECT_EQ(site.events, "entered 1, ");
  site.show({{1, 150}, {2, 180}}, 3);
  EXPECT_EQ(site.entered(), 2);
  EXPECT_EQ(site.events, "entered 1, entered 2, ");
}

TEST(Stays, ASecondBoxOfSomebodyEntersOnlyIfItLasts) {
  Site site(hall);
  site.show({{1, 150}}, 10);
  site.show({{1, 150}, {2, 170}}, 2);
  EXPECT_EQ(site.entered(), 1);
  site.show({{1, 150}, {2, 170}});
  EXPECT_EQ(site.entered(), 2);
}

TEST(Stays, ABoxThatJumpsOutAndBackEntersOnce) {
  Site site(hall);
  site.show({{1, 285}}, 20);
  site.show({{1, 325}});
  site.show({{1, 285}}, 5);
  EXPECT_EQ(site.entered(), 1);
}

TEST(Stays, OutlastAStallAndAChangeOfSizeWhereverTheObjectIsThen) {
  Site site(hall);
  site.show({{1, 100, 100}}, 10);
  site.seconds += 60;
  site.show({{2, 200, 400}}, 10);
  site.frame = {1280, 720};
  site.show({}, 10);
  site.show({{3, 100, 100}}, 10);
  EXPECT_EQ(site.entered(), 1);
}

TEST(Stays, FromBeforeARestartAreTakenUpForAFewSeconds) {
  Site site(hall, {{"hall", 2}, {"removed", 1}});
  site.show({{1, 100, 100}}, 50);
  EXPECT_EQ(site.events, "");
  EXPECT_THAT(site.results.zones[0].stays, ElementsAre(earlier_stay));
  site.show({{1, 100, 100}, {2, 100, 400}});
  EXPECT_EQ(site.entered(), 1);
  EXPECT_EQ(site.events, "entered 2, ");
}

TEST(Stays, AnEntryIsAnnouncedByTheFirstTrackThatLastsLongEnough) {
  Site site(hall);
  site.generator.set_min_duration(1);
  for (const auto& [track, frames] : {std::pair(1, 3), {2, 15}, {3, 15}})
    site.show({{track, 150}}, frames);
  EXPECT_EQ(site.events, "entered 2, exited 2, ");
}

}  // namespace counting_test
}  // namespace npu
