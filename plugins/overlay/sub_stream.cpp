// SPDX-License-Identifier: LGPL-2.1-or-later
#include "overlay/sub_stream.h"

#include <algorithm>

#include "base/registration.h"
#include "npu/preprocess/resizer.h"

namespace npu {

bool SubStream::replace(Buffer& frame, GstVideoInfo& info, Results& results, int layer) {
  const auto layered = map_layered_frame(frame.get(), info);
  const auto found = std::ranges::find(layered->layers, layer, &Layer::index);
  const bool is_there = found != layered->layers.end();
  if (!is_there && last_size_.empty()) throw Error(ErrorKind::settings, "{}", missing(layer));
  const Size size = is_there ? found->image.size() : last_size_;
  const Affine from_frame =
      is_there ? found->from_frame : Affine::between(Box::of(layered->frame.size()), Box::of(size));
  info = nv12_like(info, size);
  frame = pool_.make(info, frame.get(), [&](const Image& to) {
    is_there && found->memory
        ? copy(found->image, to)
        : ImageResizer().cut(*layered, {from_frame.inverse(), Rect::of(size)}, {}, to);
  });
  results.move(from_frame, size);
  write_results(frame.get(), results);
  return is_there;
}

void SubStream::clear() {
  pool_.clear();
  last_size_ = {};
}

std::string SubStream::missing(int layer) {
  return fmt::format(
      "the frame has no layer {}. That takes an npupyramid upstream, no converter or other overlay "
      "since, and a layer of at least 48x32.",
      layer);
}

bool SubStream::answer_with_any_size(GstQuery* query) {
  if (query->type != GST_QUERY_CAPS && query->type != GST_QUERY_ACCEPT_CAPS) return false;
  Caps caps(gst_caps_from_string(nv12_caps));
  GstCaps* asked = nullptr;
  if (query->type == GST_QUERY_ACCEPT_CAPS) {
    gst_query_parse_accept_caps(query, &asked);
    gst_query_set_accept_caps_result(query, gst_caps_can_intersect(asked, caps.get()));
    return true;
  }
  gst_query_parse_caps(query, &asked);
  if (asked) caps.reset(gst_caps_intersect_full(asked, caps.get(), GST_CAPS_INTERSECT_FIRST));
  gst_query_set_caps_result(query, caps.get());
  return true;
}

}  // namespace npu
