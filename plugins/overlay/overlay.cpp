// SPDX-License-Identifier: LGPL-2.1-or-later
// npuoverlay: ... ! npupostproc ! npuoverlay blur=face ! videoconvert ! autovideosink
#include <algorithm>

#include "base/registration.h"
#include "npu/draw/annotate.h"
#include "npu/ipu/resizer.h"
#include "overlay/lettering.h"

namespace npu {
namespace {

struct OverlaySettings {
  std::string blur;
  int layer = 0;
};

class OverlayElement : public ElementWith<OverlaySettings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    hidden_ = Selection(settings()->blur);
    if (!lettering_) lettering_.emplace();
    if (std::exchange(layer_, settings()->layer) == layer_ || info().width == 0) return;
    // The pyramid makes the new layer from its next frame on.
    caps_due_ = true;
    gst_pad_push_event(sink_pad(), gst_event_new_reconfigure());
  }

  void flush() override { last_seen_.reset(); }

  void stop() override {
    pool_.clear();
    sent_size_ = {};
    caps_due_ = false;
  }

  GstFlowReturn chain(Buffer buffer) override {
    make_writable(buffer);
    Results results = results_of(buffer.get());
    GstVideoInfo out = info();
    if (layer_ != 0) {
      const auto scene = scene_of(buffer.get(), info());
      const Layer layer = layer_in(*scene);
      out = nv12_like(info(), layer.image.size());
      const Placement placement{layer.from_frame.inverse(), Rect::of(size_of(out))};
      buffer = pool_.make(out, buffer.get(), [&](const Image& to) {
        layer.memory ? copy(layer.image, to) : ImageResizer().cut(*scene, placement, {}, to);
      });
      results.move(layer.from_frame, size_of(out));
      write_results(buffer.get(), results);
    }
    if (caps_due_ || (layer_ != 0 && size_of(out) != sent_size_)) send_caps(out);
    // The layers would still show what is about to be hidden.
    Meta<Layers>::take(buffer.get());
    if (!results.objects.empty() || !results.attributes.empty() || !results.zones.empty() ||
        !hidden_.everything())
      draw(buffer.get(), out, results);
    return push(std::move(buffer));
  }

  /// A layer's size is known only with the first frame, and the other events must wait for its
  /// caps.
  bool sink_event(Event event) override {
    if (event->type == GST_EVENT_CAPS) caps_due_ = layer_ != 0;
    const bool waits = caps_due_ && GST_EVENT_IS_STICKY(event.get()) &&
                       event->type != GST_EVENT_STREAM_START && event->type != GST_EVENT_EOS;
    return waits || Element::sink_event(std::move(event));
  }

  bool sink_query(GstQuery* query) override {
    const int layer = settings()->layer;
    if (layer == 0) return !DemandQuestion::in(query) && Element::sink_query(query);
    if (std::vector<Demand>* demands = DemandQuestion::in(query)) {
      demands->push_back({.layer = layer});
      return false;
    }
    if (query->type == GST_QUERY_ALLOCATION) {
      gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
      return true;
    }
    return answer_with_any_size(query) || Element::sink_query(query);
  }

  bool src_query(GstQuery* query) override {
    return (settings()->layer != 0 && answer_with_any_size(query)) || Element::src_query(query);
  }

 private:
  static bool answer_with_any_size(GstQuery* query) {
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

  /// After a change, frames that were already past the pyramid lack the layer. So that none is
  /// lost, one with no pixels yet stands in, at the size that was last sent.
  Layer layer_in(const Scene& scene) {
    const auto layer = std::ranges::find(scene.layers, layer_, &Layer::index);
    if (layer != scene.layers.end()) return *layer;
    const std::string fault = fmt::format(
        "the frame has no layer {}. That takes an npupyramid upstream, no converter or other "
        "overlay since, and a layer of at least 48x32.",
        layer_);
    if (sent_size_.empty()) throw Error("{}", fault);
    warn_once("The output keeps its size for as long as " + fault);
    return {layer_,
            {.luma = {.size = sent_size_}},
            Affine::between(Box::of(scene.frame.size()), Box::of(sent_size_))};
  }

  void send_caps(const GstVideoInfo& out) {
    sent_size_ = size_of(out);
    caps_due_ = false;
    gst_pad_push_event(src_pad(), gst_event_new_caps(Caps(gst_video_info_to_caps(&out)).get()));
    copy_sticky_events(sink_pad(), src_pad(), GST_EVENT_CAPS);
  }

  void draw(GstBuffer* buffer, const GstVideoInfo& out, const Results& results) {
    const MappedFrame frame(buffer, out, GST_MAP_READWRITE);
    const Canvas canvas(frame.image());
    const ImageLayout layout(canvas.size());
    // A face can turn up anywhere in a frame that no model saw, so the last one seen is shown
    // again.
    if (results.skipped && !hidden_.everything()) {
      if (last_seen_ && seen_size_ == canvas.size()) {
        copy(layout.view(last_seen_->data()), frame.image());
      } else {
        canvas.pixelate(Rect::of(canvas.size()));
      }
      return;
    }
    annotate(canvas, results, hidden_, std::bind_front(&Lettering::set, &*lettering_));
    last_seen_.reset();
    if (hidden_.everything()) return;
    last_seen_ = memory_.acquire(layout.bytes());
    seen_size_ = canvas.size();
    copy(frame.image(), layout.view(last_seen_->data()));
  }

  Selection hidden_;
  std::optional<Lettering> lettering_;
  MemoryPool memory_;
  std::shared_ptr<Memory> last_seen_;
  Size seen_size_;

  int layer_ = 0;
  FramePool pool_;
  bool caps_due_ = false;
  Size sent_size_;
};

}  // namespace

ElementClass overlay_class() {
  return {.type_name = "GstNpuOverlay",
          .title = "Result overlay",
          .description = "Draws boxes, landmarks and names on the frame, or on one of its layers",
          .properties =
              {
                  property("blur", &OverlaySettings::blur,
                           "Labels of the objects to hide, with commas between"),
                  property("layer", &OverlaySettings::layer,
                           "Output this layer of the pyramid; 0 is the frame", 0, 255),
              },
          .create = create<OverlayElement>};
}

}  // namespace npu
