// SPDX-License-Identifier: LGPL-2.1-or-later
// The configuration files and limits of the X2's and X3's image processing units. This module needs
// no SDK.
#include <algorithm>
#include <climits>

#include "hb_vio.h"
#include "npu/base/modules.h"

namespace npu {
namespace {

struct ChipSpec {
  const char* name;
  Size min_input;
  int max_input;  ///< Limits the frame's longest side.
  int max_layer;  ///< Limits a layer's longest side.
  bool enlarges;  ///< Whether it has layers 24 to 29.

  int min_region;  ///< Limits each side of the resizer's source, in its layer's pixels.
  int max_region;
  int max_crop_pixels;
};

// From Horizon's X2 FAQ, and the X3's VPS and libdnn manuals.
constexpr std::array chips{
    ChipSpec{.name = "x2",
             .min_input = min_layer_size,
             .max_input = 4096,
             .max_layer = 2048,
             .enlarges = false,
             .min_region = 0,
             .max_region = 2048,
             .max_crop_pixels = INT_MAX},
    ChipSpec{.name = "x3",
             .min_input = {64, 64},
             .max_input = 4096,
             .max_layer = 4096,
             .enlarges = true,
             .min_region = 16,
             .max_region = 255,
             .max_crop_pixels = 18431},
};

/// The range of scale factors that both chips' resizers support.
constexpr double min_ratio = 0.5, max_ratio = 8;

class HorizonLimits : public ChipLimits, ChipSpec {
 public:
  explicit HorizonLimits(const ChipSpec& spec) : ChipSpec(spec) {}

  void check_pyramid(Size input, const CropScale& crop_scale,
                     const LayerRequests& layers) const override {
    const auto within = [&](const std::string& what, Size size, Size min_size,
                            int max_side_length) {
      require(std::max(size.width, size.height) <= max_side_length,
              "{} is {}, past the limit of {}", what, to_string(size),
              to_string(Size{max_side_length, max_side_length}));
      require(size.width >= min_size.width && size.height >= min_size.height,
              "{} is {}, under the limit of {}", what, to_string(size), to_string(min_size));
      require(size.width % 2 == 0 && size.height % 2 == 0, "{} is {}, but sides must be even", what,
              to_string(size));
    };
    const auto starts_even = [&](const std::string& what, const std::optional<Rect>& part) {
      if (part)
        require(part->x % 2 == 0 && part->y % 2 == 0,
                "{} starts at ({}, {}), but both must be even", what, part->x, part->y);
    };
    const Size layer_0 = crop_scale.output_size(input);
    within("the frame", input, min_input, max_input);
    starts_even("the crop", crop_scale.crop);
    within("layer 0", layer_0, min_input, max_layer);
    for (const Size size : layers.sized) {
      require(false, "the chip scales by steps of 1/64, and has no layer of exactly {}",
              to_string(size));
    }
    for (const LayerRequest& layer : layers.numbered) {
      starts_even(fmt::format("the region of layer {}", layer.index), layer.region);
      if (layer.index < shrinking_layers) continue;
      require(enlarges, "there is no layer {}; the last is {}", layer.index, shrinking_layers - 1);
      const int fixed = enlarging_factors.at(layer.index - shrinking_layers);
      require(layer.factor == 0 || layer.factor == fixed,
              "layer {} has a factor of {}, but it is fixed at {}", layer.index, layer.factor,
              fixed);
    }
    for (const LayerPlan& layer : plan_layers(layer_0, layers)) {
      within(fmt::format("layer {}", layer.index), layer.size, min_layer_size, max_layer);
    }
  }

  void check_crop(const LayeredFrame& layered, const Placement& placement) const override {
    const Size input = placement.content.size();
    require(input.width * input.height <= max_crop_pixels,
            "a model input of {} is past the resizer's limit of {} pixels", to_string(input),
            max_crop_pixels);
    const Layer layer = layered.source_for(placement);
    const Affine to_layer = placement.to_frame.then(layer.from_frame);
    const double width = to_layer.step_x() * input.width;
    const double height = to_layer.step_y() * input.height;
    const std::string crop =
        fmt::format("a crop of {:.0f}x{:.0f} in layer {}", width, height, layer.index);
    for (const double step : {to_layer.step_x(), to_layer.step_y()}) {
      require(1 / step >= min_ratio && 1 / step <= max_ratio,
              "{} is scaled by {:.2f} to {}, past the resizer's limits of {} to {}", crop, 1 / step,
              to_string(input), min_ratio, max_ratio);
    }
    require(std::min(width, height) >= min_region && std::max(width, height) <= max_region,
            "{} is past the resizer's limits of {} to {} a side", crop, min_region, max_region);
  }

 private:
  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> rule, Args&&... args) const {
    if (!holds)
      throw Error(ErrorKind::settings, "limits={}: {}", name,
                  fmt::format(rule, std::forward<Args>(args)...));
  }
};

class HorizonIpu : public IpuFamily {
 public:
  IpuConfig read_config(const std::string& path) const override { return read_hb_vio(path); }
  std::unique_ptr<ChipLimits> limits(const std::string& chip) const override {
    return std::make_unique<HorizonLimits>(*std::ranges::find(chips, chip, &ChipSpec::name));
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::IpuFamily, npu::HorizonIpu, R"(
name: horizon-ipu
kind: ipu
extensions: [.json]
serves: [x2, x3]
)")
