// SPDX-License-Identifier: LGPL-2.1-or-later
// npuoverlay: ... ! npupostproc ! npuoverlay blur=face ! videoconvert ! autovideosink
#include "base/registration.h"
#include "npu/draw/annotate.h"
#include "overlay/lettering.h"

namespace npu {
namespace {

struct Settings {
  std::string blur;
};

class OverlayElement : public ElementWith<Settings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    hidden_ = Selection(settings()->blur);
    if (!lettering_) lettering_.emplace();
  }

  void process(GstBuffer* buffer) override {
    // The layers would still show what is about to be hidden.
    Meta<Layers>::take(buffer);
    const Results results = results_of(buffer);
    if (results.objects.empty()) return;
    const MappedFrame frame(buffer, info(), GST_MAP_READWRITE);
    annotate(Canvas(frame.image()), results, hidden_,
             std::bind_front(&Lettering::set, &*lettering_));
  }

 private:
  Selection hidden_;
  std::optional<Lettering> lettering_;
};

}  // namespace

ElementClass overlay_class() {
  return {.type_name = "GstNpuOverlay",
          .title = "Result overlay",
          .description = "Draws boxes, landmarks and names on the frame",
          .properties = {property("blur", &Settings::blur,
                                  "Labels of the objects to hide, with commas between")},
          .create = create<OverlayElement>};
}

}  // namespace npu
