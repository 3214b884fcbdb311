// SPDX-License-Identifier: LGPL-2.1-or-later
// npuoverlay: ... ! npupostproc ! npuoverlay blur=face ! videoconvert ! autovideosink
#include "base/registration.h"
#include "npu/base/modules.h"
#include "npu/draw/annotate.h"
#include "overlay/sub_stream.h"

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
    try {
      if (!text_renderer_) text_renderer_.reset(require_module("pango").text_renderer());
    } catch (const Error& error) {
      warn_once(fmt::format("There will be no captions: {}", error.what()));
    }
    if (std::exchange(layer_, settings()->layer) == layer_ || info().width == 0) return;
    // The pyramid makes the new layer from its next frame on.
    caps_due_ = true;
    gst_pad_push_event(sink_pad(), gst_event_new_reconfigure());
  }

  void flush() override { last_seen_.reset(); }

  void stop() override {
    sub_stream_.clear();
    caps_due_ = false;
  }

  GstFlowReturn chain(Buffer buffer) override {
    make_writable(buffer);
    Results results = results_of(buffer.get());
    check_labels("blur", hidden_, results);
    const bool unseen = results.skipped || lost_results(buffer.get());
    GstVideoInfo out = info();
    if (layer_ != 0 && !sub_stream_.replace(buffer, out, results, layer_)) {
      warn_once("The output keeps its size for as long as " + SubStream::missing(layer_));
    }
    if (caps_due_ || (layer_ != 0 && size_of(out) != sub_stream_.last_size())) send_caps(out);
    // The layers would still show what is about to be hidden.
    Meta<Layers>::take(buffer.get());
    if (!results.objects.empty() || !results.attributes.empty() || !results.zones.empty() ||
        !hidden_.everything())
      draw(buffer.get(), out, results, unseen);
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
    if (layer == 0) return !RequirementsQuery::in(query) && Element::sink_query(query);
    if (std::vector<InputRequirement>* requirements = RequirementsQuery::in(query)) {
      requirements->push_back({.layer = layer});
      return false;
    }
    if (query->type == GST_QUERY_ALLOCATION) {
      gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
      return true;
    }
    return SubStream::answer_with_any_size(query) || Element::sink_query(query);
  }

  bool src_query(GstQuery* query) override {
    return (settings()->layer != 0 && SubStream::answer_with_any_size(query)) ||
           Element::src_query(query);
  }

 private:
  void send_caps(const GstVideoInfo& out) {
    sub_stream_.set_last_size(size_of(out));
    caps_due_ = false;
    gst_pad_push_event(src_pad(), gst_event_new_caps(Caps(gst_video_info_to_caps(&out)).get()));
    copy_sticky_events(sink_pad(), src_pad(), GST_EVENT_CAPS);
  }

  void draw(GstBuffer* buffer, const GstVideoInfo& out, const Results& results, bool unseen) {
    const MappedFrame frame(buffer, out, GST_MAP_READWRITE);
    const Canvas canvas(frame.image());
    const ImageLayout layout(canvas.size());
    // A face can turn up anywhere in a frame that no model saw, so the last one seen is shown
    // again.
    if (unseen && !hidden_.everything()) {
      if (last_seen_ && seen_size_ == canvas.size()) {
        copy(layout.view(last_seen_->data()), frame.image());
      } else {
        canvas.pixelate(Rect::of(canvas.size()));
      }
      return;
    }
    annotate(canvas, results, hidden_, text_renderer_.get());
    last_seen_.reset();
    if (hidden_.everything()) return;
    last_seen_ = memory_.acquire(layout.bytes());
    seen_size_ = canvas.size();
    copy(frame.image(), layout.view(last_seen_->data()));
  }

  Selection hidden_;
  std::unique_ptr<TextRenderer> text_renderer_;
  MemoryPool memory_;
  std::shared_ptr<Memory> last_seen_;
  Size seen_size_;

  int layer_ = 0;
  SubStream sub_stream_;
  bool caps_due_ = false;
};

}  // namespace

ElementClass overlay_class() {
  return {.type_name = "GstNpuOverlay",
          .title = "Result overlay",
          .description = "Draws boxes, landmarks and names on the frame, or on one of its layers",
          .properties =
              {
                  property("blur", &OverlaySettings::blur,
                           "Labels of the objects to hide behind a coarse mosaic, with no name. A "
                           "face could be anywhere in a frame that inference skipped, so the last "
                           "inferred frame is shown in its place"),
                  property("layer", &OverlaySettings::layer,
                           "Output this layer of the pyramid, annotated, instead of the frame: a "
                           "sub-stream. If it goes missing while playing, the frame is scaled in "
                           "its place, with a warning",
                           0, 255),
              },
          .create = create<OverlayElement>};
}

}  // namespace npu
