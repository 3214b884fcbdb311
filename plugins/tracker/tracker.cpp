// SPDX-License-Identifier: LGPL-2.1-or-later
// nputracker: ... ! npuinfer model=retinaface interval=3 ! npupostproc ! nputracker ! ...
#include "npu/track/tracker.h"

#include "base/registration.h"
#include "tracker/track_life.h"

namespace npu {
namespace {

struct TrackerSettings : TrackLifeSettings {
  std::string select;
  std::string external_labels;
  double threshold = 0.6;
  bool cuts = true;
};

class TrackerElement : public ElementWith<TrackerSettings> {
 public:
  using ElementWith::ElementWith;

  void check(TrackerSettings& next, GstBuffer* frame) override {
    check_labels(Selection(next.select), results_of(frame), next.external_labels);
  }

  void apply(const TrackerSettings& next) override {
    rules_ = next.track_rules(next.select, next.threshold);
  }

  void flush() override {
    tracker_.clear();
    scene_ = {};
  }

  void stop() override { tracker_ = {}; }

  void process(GstBuffer* buffer) override {
    Results results = results_of(buffer);
    check_labels(rules_.selection, results, applied().external_labels);
    FrameStep step{time_of_frame(buffer).step,
                   scene_.compare_with_previous(
                       MappedFrame(buffer, info(), GST_MAP_READ).image().luma, results)};
    step.scene.cut &= applied().cuts;
    TrackRules rules = rules_;
    rules.may_track = [&](const Object& object) {
      if (!object.stage || !results.stages[*object.stage].tracked) return true;
      if (object.score >= rules_.threshold)
        warn_once("npudetect tracks its own objects. Set its track-threshold instead.",
                  ErrorKind::settings);
      return false;
    };
    tracker_.update(results, rules, step);
    write_results(buffer, std::move(results));
  }

 private:
  TrackRules rules_;
  Tracker tracker_;
  SceneChangeDetector scene_;
};

}  // namespace

ElementClass tracker_class() {
  const std::vector<Property> own{
      property("select", &TrackerSettings::select,
               "Labels of the objects to track, with commas between; all if unset"),
      external_labels_property<TrackerSettings>(),
      property("threshold", &TrackerSettings::threshold,
               "A detection that scores less can continue a track, but not begin one", 0.0, 1.0),
      property("cuts", &TrackerSettings::cuts,
               "End every track when the picture cuts to another scene"),
  };
  return {.type_name = "GstNpuTracker",
          .title = "Object tracker",
          .description =
              "Gives objects numbers that last, and boxes on the frames that inference skipped",
          .properties = joined({own, track_life_properties<TrackerSettings>()}),
          .create = create<TrackerElement>};
}

}  // namespace npu
