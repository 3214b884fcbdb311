// SPDX-License-Identifier: LGPL-2.1-or-later
#include "propose/sample_images.h"

#include "cli/report.h"
#include "gst/npu/frame.h"
#include "media/photo_pipeline.h"
#include "npu/preprocess/pyramid.h"
#include "npu/select/regions.h"

namespace npu {
namespace {

std::shared_ptr<const LayeredFrame> with_layers(const Photograph& photograph) {
  const auto mapped = map_layered_frame(photograph.buffer.get(), photograph.info);
  auto layered = std::make_shared<LayeredFrame>(*mapped);
  const Size size = layered->frame.size();
  layered->layers =
      Pyramid(size, plan_layers(size, LayerRequests::parse("base"))).build(layered->frame);
  return layered;
}

/// The region of the picture's largest object, if it has one.
std::optional<Region> largest_object(Pipeline& detector, const Photograph& photograph,
                                     const SampleOptions& options) {
  push_picture(detector, photograph);
  const std::vector<Region> regions = object_regions(
      pull_results(detector),
      {.selection = Selection(options.select), .margin = static_cast<float>(options.margin)});
  if (regions.empty()) return std::nullopt;
  Region largest = std::ranges::max(regions, {}, [](const Region& one) { return one.box.area(); });
  largest.object.reset();
  return largest;
}

}  // namespace

std::vector<SampleImage> read_sample_images(const SampleOptions& options, int longest,
                                            Report& report) {
  load_plugin();
  std::optional<Pipeline> detector;
  if (const std::string model = options.detector_for(Fit::stretch); !model.empty()) {
    detector.emplace(std::vector{line_through("npuinfer name=detector timeout=0 ! npupostproc")});
    g_object_set(detector->element("detector").get(), "model", model.c_str(), nullptr);
    detector->start();
  }
  std::vector<SampleImage> images;
  bool any_readable = false;
  for (const std::string& path : options.choose_images()) {
    Photograph photograph;
    try {
      photograph = to_frame(read_colours(path, longest));
    } catch (const Error& error) {
      report.warning(fmt::format("passing over {}: {}", path, error.what()));
      continue;
    }
    any_readable = true;
    const std::optional<Region> region = detector ? largest_object(*detector, photograph, options)
                                                  : Region{Box::of(size_of(photograph.info))};
    if (region) images.push_back({with_layers(photograph), *region});
  }
  if (!any_readable) throw Error("none of the pictures under {} can be read", options.images);
  if (images.empty())
    throw Error("{} finds nothing to crop in the pictures under {}", options.detector,
                options.images);
  return images;
}

}  // namespace npu
