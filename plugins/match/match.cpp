// SPDX-License-Identifier: LGPL-2.1-or-later
// npumatch: ... ! npuinfer model=mobilefacenet ! npupostproc ! npumatch gallery=people.db ! ...
#include "base/registration.h"
#include "npu/gallery/matcher.h"
#include "npu/gallery/watcher.h"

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
    watcher_ = now->gallery.empty() ? nullptr : GalleryWatcher::of(now->gallery, now->cache);
    if (!watcher_) return;
    if (info().width == 0) watcher_->wait_for_first_check();
    warn_of_change(watcher_->view().warning);
  }

  void flush() override { matcher_.forget_tracks(); }
  void stop() override {
    matcher_ = Matcher();
    watcher_.reset();
  }

  void process(GstBuffer* buffer) override {
    Results results = results_of(buffer);
    if (watcher_) {
      const GalleryWatcher::View view = watcher_->view();
      warn_of_change(view.warning);
      matcher_.name(results, view.gallery_index, threshold_);
    }
    write_results(buffer, std::move(results));
  }

 private:
  std::shared_ptr<GalleryWatcher> watcher_;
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
