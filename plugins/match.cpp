// SPDX-License-Identifier: LGPL-2.1-or-later
// npumatch: ... ! npuinfer model=mobilefacenet ! npupostproc ! npumatch gallery=people.db ! ...
#include <filesystem>

#include "base/registration.h"
#include "npu/gallery/matcher.h"

namespace npu {
namespace {

struct MatchSettings {
  std::string gallery;
  double threshold = -1;
};

class MatchElement : public ElementWith<MatchSettings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    const std::string gallery = settings()->gallery;
    threshold_ = unless_negative<float>(settings()->threshold);
    matcher_ = {};
    if (std::filesystem::exists(gallery)) {
      matcher_ = Matcher(gallery);
    } else if (!gallery.empty()) {
      warn_once(fmt::format(
          "There is no gallery {} yet, so everyone is unknown. `gst-npu gallery add` makes one.",
          gallery));
    }
  }

  void flush() override { matcher_.forget_tracks(); }
  void stop() override { matcher_ = {}; }

  void process(GstBuffer* buffer) override {
    Results results = results_of(buffer);
    matcher_.name(results, threshold_);
    write_results(buffer, std::move(results));
  }

 private:
  Matcher matcher_;
  std::optional<float> threshold_;
};

}  // namespace

ElementClass match_class() {
  return {
      .type_name = "GstNpuMatch",
      .title = "Gallery matcher",
      .description = "Names the objects whose embeddings are in a gallery",
      .sink_caps = any_video_caps,
      .properties =
          {
              property("gallery", &MatchSettings::gallery, "The file that `gst-npu gallery` made"),
              property("threshold", &MatchSettings::threshold,
                       "The least cosine similarity of a match; -1 is the card's", -1.0, 1.0),
          },
      .create = create<MatchElement>};
}

}  // namespace npu
