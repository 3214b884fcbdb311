// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/crop_scale.h"

namespace npu {
namespace {

std::vector<LayerPlan> halves_towards(Size from, Size to) {
  LayerRequests requests;
  requests.add_for({.size = to}, false, from);
  return plan_layers(from, requests);
}

}  // namespace

Size CropScale::output_size(Size input) const {
  if (crop && crop->intersection(Rect::of(input)) != *crop) {
    throw Error(ErrorKind::settings,
                "the crop of {} at ({}, {}) is not inside the frame, which is {}",
                to_string(crop->size()), crop->x, crop->y, to_string(input));
  }
  return scale.value_or(crop ? crop->size() : input);
}

bool CropScale::changes(Size input) const {
  return output_size(input) != input || (crop && crop->size() != input);
}

CropScaler::CropScaler(const CropScale& crop_scale, Size input, int threads)
    : crop_(crop_scale.crop.value_or(Rect::of(input))),
      halves_(crop_.size(), halves_towards(crop_.size(), crop_scale.output_size(input)), threads) {}

void CropScaler::frame(const Image& input, const Image& output) {
  const Image part = input.crop(crop_);
  if (part.size() == output.size()) {
    copy(part, output);
    return;
  }
  resizer_.cut({part, halves_.build(part)}, place_whole(part.size(), output.size()), {}, output);
}

}  // namespace npu
