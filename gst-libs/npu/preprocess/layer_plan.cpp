// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/layer_plan.h"

#include <algorithm>

#include "npu/image/image.h"
#include "npu/image/parse.h"
#include "npu/preprocess/placement.h"

namespace npu {
namespace {

/// Steps of about the fourth root of two, from one base layer to the next.
constexpr std::array shrinking_factors{0, 12, 26, 43};

int even_below(int side) { return side & ~1; }

bool large_enough(Size size) {
  return size.width >= min_layer_size.width && size.height >= min_layer_size.height;
}

/// Layer 0 and its halves, for as long as they are large enough.
std::vector<LayerPlan> base_layers(Size frame) {
  std::vector<LayerPlan> bases{{0, 0, frame, {}, {}}};
  for (int index = 4; index < shrinking_layers; index += 4) {
    const LayerPlan& last = bases.back();
    const Size size{even_below(last.size.width / 2), even_below(last.size.height / 2)};
    if (!large_enough(size)) break;
    bases.push_back({index, last.index, size, Affine::scaling(2, 2),
                     last.from_frame.then(Affine::scaling(0.5, 0.5))});
  }
  return bases;
}

/// The smallest base layer that has the resolution of `to_frame`.
const LayerPlan& base_for(const std::vector<LayerPlan>& bases, const Affine& to_frame) {
  const double step = std::min(to_frame.xx, to_frame.yy);
  size_t level = 0;
  while (level + 1 < bases.size() && step * bases[level + 1].from_frame.xx > 0.999) ++level;
  return bases[level];
}

LayerPlan region_layer(const LayerRequest& request, const LayerPlan& base) {
  const Rect region = request.region.value_or(Rect::of(base.size));
  if (region.empty() || region.intersection(Rect::of(base.size)) != region) {
    throw Error(ErrorKind::settings,
                "layer {} is to show {} at ({}, {}), which is not inside layer {}, of {}",
                request.index, to_string(region.size()), region.x, region.y, base.index,
                to_string(base.size));
  }
  const bool enlarges = request.index >= shrinking_layers;
  const int usual = enlarges ? enlarging_factors.at(request.index - shrinking_layers)
                             : shrinking_factors.at(request.index % 4);
  const int factor = request.factor != 0 ? request.factor : usual;
  const int sixty_fourths = factor + (enlarges ? 0 : 64);
  const auto scaled = [&](int side) { return even_below((side - 1) * 64 / sixty_fourths + 1); };
  const Size size{scaled(region.width), scaled(region.height)};
  if (std::max(size.width, size.height) > max_side) {
    throw Error(ErrorKind::settings, "layer {} would be {}, past the limit of {} a side",
                request.index, to_string(size), max_side);
  }
  const double step = sixty_fourths / 64.0;
  const Affine to_source =
      Affine::scaling(step, step).then(Affine::translation(region.x, region.y));
  return {request.index, base.index, size, to_source, base.from_frame.then(to_source.inverse()),
          factor,        region};
}

void parse_item(const std::string& item, LayerRequests& requests) {
  if (item == "auto") return;
  if (item == "base" || item == "all") {
    for (int index = 0; index < shrinking_layers; index += item == "all" ? 1 : 4)
      requests.add(index);
    return;
  }
  if (item.find('x') != std::string::npos) {
    requests.sized.push_back(parse_even_size(item));
    return;
  }
  const size_t dash = item.find('-');
  const auto first = parse_number<int>(item.substr(0, dash));
  const auto last = dash == std::string::npos ? first : parse_number<int>(item.substr(dash + 1));
  if (!first || !last || *first > *last || *last >= numbered_layers) {
    throw Error(
        "'{}' is not a layer. Expected base, all, a number from 0 to {}, a range such as 4-8, or a "
        "size such as 640x360.",
        item, numbered_layers - 1);
  }
  for (int index = *first; index <= *last; ++index) requests.add(index);
}

}  // namespace

LayerRequests LayerRequests::parse(const std::string& text) {
  LayerRequests requests;
  for (const std::string& item : split(lower(text), ",; ")) parse_item(item, requests);
  return requests;
}

void LayerRequests::add(int index) {
  if (std::ranges::find(numbered, index, &LayerRequest::index) == numbered.end()) {
    numbered.push_back({index, 0, std::nullopt});
  }
}

void LayerRequests::add(const LayerRequests& more) {
  for (const LayerRequest& request : more.numbered) add(request.index);
  sized.insert(sized.end(), more.sized.begin(), more.sized.end());
}

void LayerRequests::add_for(const InputSpec& input, bool crops, Size frame) {
  const std::vector<LayerPlan> bases = base_layers(frame);
  if (crops) {
    add(bases.back().index);
    return;
  }
  const Placement placement = place(input, {Box::of(frame), {}, {}});
  const LayerPlan& base = base_for(bases, placement.to_frame);
  add(base.index);
  // A model that takes NV12 can read a layer of its own size as it is.
  const bool shows_all = placement == place_whole(frame, input.size);
  if (input.format == PixelFormat::nv12 && shows_all && input.size != base.size &&
      std::ranges::find(sized, input.size) == sized.end()) {
    sized.push_back(input.size);
  }
}

std::vector<LayerPlan> plan_layers(Size frame, const LayerRequests& requests) {
  const std::vector<LayerPlan> bases = base_layers(frame);
  std::vector<LayerPlan> plan;
  int deepest = 0;
  for (const LayerRequest& request : requests.numbered) {
    const size_t level = request.index < shrinking_layers ? request.index / 4 : 0;
    if (level >= bases.size()) continue;
    if (!is_base_layer(request.index)) {
      const LayerPlan layer = region_layer(request, bases[level]);
      if (!large_enough(layer.size)) continue;
      plan.push_back(layer);
    }
    deepest = std::max(deepest, bases[level].index);
  }
  int index = numbered_layers;
  for (const Size size : requests.sized) {
    const Affine to_frame = place_whole(frame, size).to_frame;
    const LayerPlan& base = base_for(bases, to_frame);
    plan.push_back({index++, base.index, size, to_frame.then(base.from_frame), to_frame.inverse()});
    deepest = std::max(deepest, base.index);
  }
  plan.insert(plan.end(), bases.begin() + 1, bases.begin() + 1 + deepest / 4);
  std::ranges::sort(plan, {}, &LayerPlan::index);
  return plan;
}

}  // namespace npu
