// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/limits.h"

#include <algorithm>
#include <climits>

namespace npu {
namespace {

// From Horizon's X2 FAQ, and the X3's VPS and libdnn manuals.
constexpr std::array chips{
    ChipLimits{.name = "x2",
               .min_input = min_layer_size,
               .max_input = 4096,
               .max_layer = 2048,
               .enlarges = false,
               .min_region = 0,
               .max_region = 2048,
               .max_crop_pixels = INT_MAX},
    ChipLimits{.name = "x3",
               .min_input = {64, 64},
               .max_input = 4096,
               .max_layer = 4096,
               .enlarges = true,
               .min_region = 16,
               .max_region = 255,
               .max_crop_pixels = 18431},
};

/// Both chips' resizers scale by at least the one and at most the other.
constexpr double min_ratio = 0.5, max_ratio = 8;

template <class... Args>
void require(const ChipLimits& chip, bool holds, fmt::format_string<Args...> rule, Args&&... args) {
  if (!holds)
    throw Error("limits={}: {}", chip.name, fmt::format(rule, std::forward<Args>(args)...));
}

}  // namespace

const ChipLimits* ChipLimits::find(const std::string& name) {
  if (name.empty()) return nullptr;
  const size_t index = EnumNames<size_t, 3>{{"x2", "x3", "none"}}.parse(name);
  return index < chips.size() ? &chips.at(index) : nullptr;
}

void ChipLimits::check_pyramid(Size input, const CropScale& crop_scale,
                               const LayerRequests& layers) const {
  const auto within = [&](const std::string& what, Size size, Size least, int most) {
    require(*this, std::max(size.width, size.height) <= most, "{} is {}, past the limit of {}",
            what, to_string(size), to_string(Size{most, most}));
    require(*this, size.width >= least.width && size.height >= least.height,
            "{} is {}, under the limit of {}", what, to_string(size), to_string(least));
    require(*this, size.width % 2 == 0 && size.height % 2 == 0, "{} is {}, but sides must be even",
            what, to_string(size));
  };
  const auto starts_even = [&](const std::string& what, const std::optional<Rect>& part) {
    if (part)
      require(*this, part->x % 2 == 0 && part->y % 2 == 0,
              "{} starts at ({}, {}), but both must be even", what, part->x, part->y);
  };
  const Size layer_0 = crop_scale.output_size(input);
  within("the frame", input, min_input, max_input);
  starts_even("the crop", crop_scale.crop);
  within("layer 0", layer_0, min_input, max_layer);
  for (const Size size : layers.sized) {
    require(*this, false, "the chip scales by steps of 1/64, and has no layer of exactly {}",
            to_string(size));
  }
  for (const LayerRequest& layer : layers.numbered) {
    starts_even(fmt::format("the region of layer {}", layer.index), layer.region);
    if (layer.index < shrinking_layers) continue;
    require(*this, enlarges, "there is no layer {}; the last is {}", layer.index,
            shrinking_layers - 1);
    const int fixed = enlarging_factors.at(layer.index - shrinking_layers);
    require(*this, layer.factor == 0 || layer.factor == fixed,
            "layer {} has a factor of {}, but it is fixed at {}", layer.index, layer.factor, fixed);
  }
  for (const LayerPlan& layer : plan_layers(layer_0, layers)) {
    within(fmt::format("layer {}", layer.index), layer.size, min_layer_size, max_layer);
  }
}

void ChipLimits::check_crop(const LayeredFrame& layered, const Placement& placement) const {
  const Size input = placement.content.size();
  require(*this, input.width * input.height <= max_crop_pixels,
          "a model input of {} is past the resizer's limit of {} pixels", to_string(input),
          max_crop_pixels);
  const Layer layer = layered.source_for(placement.to_frame, placement.content);
  const Affine to_layer = placement.to_frame.then(layer.from_frame);
  const double width = to_layer.step_x() * input.width;
  const double height = to_layer.step_y() * input.height;
  const std::string crop =
      fmt::format("a crop of {:.0f}x{:.0f} in layer {}", width, height, layer.index);
  for (const double step : {to_layer.step_x(), to_layer.step_y()}) {
    require(*this, 1 / step >= min_ratio && 1 / step <= max_ratio,
            "{} is scaled by {:.2f} to {}, past the resizer's limits of {} to {}", crop, 1 / step,
            to_string(input), min_ratio, max_ratio);
  }
  require(*this, std::min(width, height) >= min_region && std::max(width, height) <= max_region,
          "{} is past the resizer's limits of {} to {} a side", crop, min_region, max_region);
}

}  // namespace npu
