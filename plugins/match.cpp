// SPDX-License-Identifier: LGPL-2.1-or-later
// npumatch: ... ! npuinfer model=mobilefacenet ! npupostproc ! npumatch gallery=people.db ! ...
#include "base/registration.h"
#include "npu/gallery/follower.h"
#include "npu/gallery/matcher.h"

namespace npu {
namespace {

struct MatchSettings {
  std::string gallery;
  std::string cache;
  double threshold = -1;
};

class MatchElement : public ElementWith<MatchSettings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    const auto now = settings();
    threshold_ = unless_negative<float>(now->threshold);
    matcher_ = Matcher(now->gallery);
    follower_ = now->gallery.empty() ? nullptr : GalleryFollower::of(now->gallery, now->cache);
    if (!follower_) return;
    if (info().width == 0) follower_->wait_for_first_check();
    warn_of_change(follower_->view().trouble);
  }

  void flush() override { matcher_.forget_tracks(); }
  void stop() override {
    matcher_ = Matcher();
    follower_.reset();
  }

  void process(GstBuffer* buffer) override {
    Results results = results_of(buffer);
    if (follower_) {
      const GalleryFollower::View view = follower_->view();
      warn_of_change(view.trouble);
      matcher_.name(results, view.roster, threshold_);
    }
    write_results(buffer, std::move(results));
  }

 private:
  std::shared_ptr<GalleryFollower> follower_;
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
              property("gallery", &MatchSettings::gallery,
                       "The file that `gst-npu gallery` made, or a postgresql:// address"),
              property(
                  "cache", &MatchSettings::cache,
                  "A file that keeps a server's gallery, for starting while the server is away"),
              property("threshold", &MatchSettings::threshold,
                       "The least cosine similarity of a match; -1 is the card's", -1.0, 1.0),
          },
      .create = create<MatchElement>};
}

}  // namespace npu
