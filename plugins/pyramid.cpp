// SPDX-License-Identifier: LGPL-2.1-or-later
// npupyramid: ... ! npupyramid ! npuinfer model=retinaface ! ...
#include "npu/ipu/pyramid.h"

#include "base/registration.h"

namespace npu {
namespace {

struct Settings {
  std::string layers = "auto";
};

class PyramidElement : public ElementWith<Settings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    wishes_ = naming("layers", [&] { return LayerWishes::parse(settings()->layers); });
    pyramid_.reset();
  }

  void stop() override { pyramid_.reset(); }

  void process(GstBuffer* buffer) override {
    const bool relinked = gst_pad_check_reconfigure(src_pad());
    if (!pyramid_ || relinked || frame_ != size_of(info())) plan();
    std::vector<Layer> layers = pyramid_->build(MappedFrame(buffer, info(), GST_MAP_READ).image());
    Meta<Layers>::set(buffer, std::make_shared<Layers>(Layers{frame_, std::move(layers)}));
  }

 private:
  void plan() {
    frame_ = size_of(info());
    LayerWishes wishes = wishes_;
    for (const Demand& demand : DemandQuestion::ask(src_pad())) {
      wishes.add_for(demand.input, demand.crops, frame_);
    }
    pyramid_.emplace(frame_, plan_layers(frame_, wishes));
  }

  LayerWishes wishes_;
  Size frame_;
  std::optional<Pyramid> pyramid_;
};

}  // namespace

ElementClass pyramid_class() {
  return {.type_name = "GstNpuPyramid",
          .title = "Image pyramid",
          .description = "Attaches smaller copies of each frame, which model inputs are cut from",
          .properties = {property("layers", &Settings::layers,
                                  "Layers to make besides those that models downstream need: base, "
                                  "all, or a list such as 4,5,8-11,640x360")},
          .create = create<PyramidElement>};
}

}  // namespace npu
