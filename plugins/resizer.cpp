// SPDX-License-Identifier: LGPL-2.1-or-later
// npuresizer: ... ! npupostproc ! npuresizer select=face ! npuinfer model=mobilefacenet ! ...
#include "base/registration.h"
#include "npu/ipu/regions.h"

namespace npu {
namespace {

struct Settings {
  std::string select;
  int min_size = 0;
  int max_objects = 0;
  double margin = 0;
};

class ResizerElement : public ElementWith<Settings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    const auto now = settings();
    rules_ = {Selection(now->select), static_cast<float>(now->min_size), now->max_objects,
              static_cast<float>(now->margin)};
  }

  void process(GstBuffer* buffer) override {
    Results results = results_of(buffer);
    Meta<Regions>::set(buffer, std::make_shared<Regions>(Regions{object_regions(results, rules_)}));
    write_results(buffer, std::move(results));
  }

  bool src_query(GstQuery* query) override {
    Supply* supply = SupplyQuestion::in(query);
    if (supply) *supply = {.results = true, .regions = true};
    return supply || Element::src_query(query);
  }

 private:
  CropRules rules_;
};

}  // namespace

ElementClass resizer_class() {
  return {.type_name = "GstNpuResizer",
          .title = "ROI resizer",
          .description = "Chooses the crops that the next npuinfer runs on",
          .properties =
              {
                  property("select", &Settings::select,
                           "Labels of the objects to crop, with commas between; all if unset"),
                  property("min-size", &Settings::min_size,
                           "Skip objects whose shorter side has fewer pixels", 0, max_side),
                  property("max-objects", &Settings::max_objects,
                           "Crop at most this many in a frame, the largest first; 0 is no limit", 0,
                           G_MAXINT),
                  property("margin", &Settings::margin,
                           "Added on every side of a box, as a fraction of its size", -0.45, 4.0),
              },
          .create = create<ResizerElement>};
}

}  // namespace npu
