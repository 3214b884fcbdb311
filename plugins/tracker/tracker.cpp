// SPDX-License-Identifier: LGPL-2.1-or-later
// nputracker: ... ! npuinfer model=retinaface interval=3 ! npupostproc ! nputracker ! ...
#include "npu/track/tracker.h"

#include "base/registration.h"
#include "npu/track/cuts.h"

namespace npu {
namespace {

struct TrackerSettings {
  std::string select;
  double threshold = 0.6;
  int max_age = 30;
  bool cuts = true;
};

class TrackerElement : public ElementWith<TrackerSettings> {
 public:
  using ElementWith::ElementWith;

  void apply(const TrackerSettings& next) override {
    rules_ = {Selection(next.select), static_cast<float>(next.threshold), next.max_age};
  }

  void flush() override {
    tracker_.clear();
    cuts_ = {};
  }

  void stop() override { tracker_ = {}; }

  void process(GstBuffer* buffer) override {
    const bool cut =
        applied().cuts && cuts_.is_cut(MappedFrame(buffer, info(), GST_MAP_READ).image().luma);
    Results results = results_of(buffer);
    check_labels("select", rules_.selection, results);
    const bool resized = std::exchange(frame_, results.frame) != results.frame;
    TrackRules rules = rules_;
    rules.may_follow = [&](const Object& object) {
      if (!object.stage || !results.stages[*object.stage].tracked) return true;
      if (object.score >= rules_.threshold)
        warn_once("npudetect tracks its own objects. Set its track-threshold instead.",
                  ErrorKind::settings);
      return false;
    };
    tracker_.update(results, rules, cut || resized);
    write_results(buffer, std::move(results));
  }

 private:
  TrackRules rules_;
  Tracker tracker_;
  CutDetector cuts_;
  Size frame_;
};

}  // namespace

ElementClass tracker_class() {
  return {.type_name = "GstNpuTracker",
          .title = "Object tracker",
          .description =
              "Gives objects numbers that last, and boxes on the frames that inference skipped",
          .properties =
              {
                  property("select", &TrackerSettings::select,
                           "Labels of the objects to track, with commas between; all if unset"),
                  property("threshold", &TrackerSettings::threshold,
                           "A detection that scores less can continue a track, but not begin one",
                           0.0, 1.0),
                  property("max-age", &TrackerSettings::max_age,
                           "Frames for which a lost track can be taken up again", 0, 9000),
                  property("cuts", &TrackerSettings::cuts,
                           "End every track when the picture cuts to another scene"),
              },
          .create = create<TrackerElement>};
}

}  // namespace npu
