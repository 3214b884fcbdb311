// SPDX-License-Identifier: LGPL-2.1-or-later
#include "pyramid/layer_pads.h"

#include <algorithm>

#include "gst/npu/metas.h"

namespace npu {
namespace {

bool laid_out_as(const Image& image, const GstVideoInfo& info) {
  return image.luma.stride == info.stride[0] && image.chroma.stride == info.stride[1] &&
         image.chroma.data == image.luma.data + info.offset[1];
}

}  // namespace

int layer_of(const SidePad& pad) {
  const std::string_view name = GST_PAD_NAME(pad.pad());
  return parse_number<int>(name.substr(name.find('_') + 1)).value_or(-1);
}

Size layer_size(int index, Size frame, const std::vector<LayerPlan>& plan) {
  if (index == 0) return frame;
  const auto layer = std::ranges::find(plan, index, &LayerPlan::index);
  if (layer != plan.end()) return layer->size;
  if (index < 0 || index >= numbered_layers) {
    throw Error(ErrorKind::settings,
                "there is no layer {}: the last is {}, and then come the sizes that `layers` lists",
                index, numbered_layers - 1);
  }
  throw Error(ErrorKind::settings, "layer {} of a frame of {} would be under the limit of {}",
              index, to_string(frame), to_string(min_layer_size));
}

bool push_layer(SidePad& pad, GstBuffer* frame, const GstVideoInfo& info) {
  const auto layered = map_layered_frame(frame, info);
  const auto layer = std::ranges::find(layered->layers, layer_of(pad), &Layer::index);
  const bool whole = layer == layered->layers.end();
  const Image& image = whole ? layered->frame : layer->image;
  const bool readable = pad.takes_video_meta() || laid_out_as(image, pad.info());
  if (!readable || (whole && gst_buffer_get_video_crop_meta(frame))) {
    pad.push(pad.pool().make(pad.info(), frame, [&](const Image& to) { copy(image, to); }));
    return true;
  }
  pad.push(whole ? Buffer(gst_buffer_ref(frame)) : buffer_of(*layer, frame));
  return false;
}

}  // namespace npu
