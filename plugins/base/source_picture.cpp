// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/source_picture.h"

#include <gst/video/video.h>

#include <algorithm>

#include "gst/npu/exif.h"
#include "gst/npu/pads.h"
#include "npu/base/file.h"

namespace npu {
namespace {

std::optional<Orientation> orientation_tag_on(GstPad* pad) {
  for (guint index = 0;; ++index) {
    const Event event(gst_pad_get_sticky_event(pad, GST_EVENT_TAG, index));
    if (!event) return std::nullopt;
    if (const auto orientation = tagged_orientation(event.get())) return orientation;
  }
}

/// Unset unless the fields are those of start_of_still().
std::optional<Orientation> announced_orientation(const GstStructure* stream_start) {
  int turns = 0;
  gboolean mirrored = FALSE;
  if (!gst_structure_get(stream_start, "npu-still-turns", G_TYPE_INT, &turns, "npu-still-mirrored",
                         G_TYPE_BOOLEAN, &mirrored, nullptr))
    return std::nullopt;
  return Orientation{turns, mirrored != FALSE};
}

GstVideoOrientationMethod flip_of(GstElement* element) {
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_IDENTITY;
  if (element && GST_IS_VIDEO_DIRECTION(element))
    g_object_get(element, "video-direction", &method, nullptr);
  return method;
}

bool is_a(GstElement* element, std::string_view type) {
  return element && G_OBJECT_TYPE_NAME(element) == type;
}

/// The start of the JPEG, PNG or WebP file that a source element reads, if it does.
std::optional<std::string> picture_file_of(GstElement* element) {
  // PNG and WebP may have their EXIF data at the end, and a file of Motion JPEG may be huge.
  constexpr size_t max_picture_bytes = size_t{128} << 20;
  if (!element || !GST_IS_URI_HANDLER(element)) return std::nullopt;
  g_autofree char* uri = gst_uri_handler_get_uri(GST_URI_HANDLER(element));
  g_autofree char* path = uri ? g_filename_from_uri(uri, nullptr, nullptr) : nullptr;
  if (!path || !is_file(path) || !is_picture(read_start(path, 16))) return std::nullopt;
  return read_start(path, max_picture_bytes);
}

/// Whether GdkPixbuf decodes a TIFF here, which it does with libtiff.
bool runs_libtiff(GstElement* element) {
  if (!is_a(element, "GstGdkPixbufDec")) return false;
  const ObjectRef<GstPad> input(gst_element_get_static_pad(element, "sink"));
  const Caps caps(gst_pad_get_current_caps(input.get()));
  return caps && gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "image/tiff");
}

/// libtiff flips a picture as it reads it, but does not exchange its rows and columns.
Orientation left_by_libtiff(Orientation stored) {
  if (stored.quarter_turns % 2 == 0) return {};
  return {stored.mirrored ? 3 : 1, true};
}

/// The sink pads whose pictures come out of `output`. An element such as concat has one at a time.
std::vector<ObjectRef<GstPad>> inputs_of(GstPad* output, GstElement* element) {
  std::vector<ObjectRef<GstPad>> inputs = internal_links(output);
  GstPad* active = nullptr;
  if (has_property(element, "active-pad")) g_object_get(element, "active-pad", &active, nullptr);
  const ObjectRef<GstPad> chosen(active);
  if (std::ranges::count(inputs, chosen) > 0)
    std::erase_if(inputs, [&](const ObjectRef<GstPad>& input) { return input != chosen; });
  return inputs;
}

/// Follows the pictures from their source to a pad.
struct UpstreamPath {
  SourcePicture picture;
  std::optional<Orientation> tag;  ///< The last one on the way.
  bool is_tag_handled = false;     ///< It has been obeyed or overruled, though it may travel on.

  /// Walks upstream to the source, and applies each element on the way back. `announced` comes from
  /// start_of_still(), if the stream began with that.
  static UpstreamPath trace_to(GstPad* sink, std::optional<Orientation> announced);

  void set_orientation(Orientation orientation) {
    picture.orientation = orientation;
    picture.has_stated_turn = !orientation.is_upright();
  }

  void mark_upright() {
    picture.orientation = {};
    is_tag_handled = tag.has_value();
  }

  void start_at_source(GstElement* source, std::optional<Orientation> announced) {
    if (announced) {
      picture.is_from_picture_file = is_tag_handled = true;
      return set_orientation(*announced);
    }
    const std::optional<std::string> file = picture_file_of(source);
    picture.is_from_picture_file =
        file || is_a(source, "GstMultiFileSrc") || is_a(source, "GstImageSequenceSrc");
    if (const auto orientation = file ? exif_orientation(*file) : std::nullopt)
      set_orientation(*orientation);
  }

  void apply_flip(GstVideoOrientationMethod flip) {
    if (flip == GST_VIDEO_ORIENTATION_IDENTITY) return;
    if (flip == GST_VIDEO_ORIENTATION_AUTO) {
      if (tag) mark_upright();
    } else if (flip == GST_VIDEO_ORIENTATION_HORIZ && picture.orientation.quarter_turns != 0) {
      // The user wants a mirror image of the upright picture, and a mirror reverses a turn.
      picture.orientation.quarter_turns = 4 - picture.orientation.quarter_turns;
    } else {
      mark_upright();
      picture.has_stated_turn = false;
    }
  }
};

UpstreamPath UpstreamPath::trace_to(GstPad* sink, std::optional<Orientation> announced) {
  UpstreamPath path;
  const ObjectRef<GstPad> output(gst_pad_get_peer(sink));
  if (!output) {
    path.start_at_source(nullptr, announced);
    return path;
  }
  const ObjectRef<GstElement> element(gst_pad_get_parent_element(output.get()));
  const std::vector<ObjectRef<GstPad>> inputs = inputs_of(output.get(), element.get());

  if (inputs.empty()) {
    path.start_at_source(element.get(), announced);
  } else if (inputs.size() == 1) {
    path = trace_to(inputs[0].get(), announced);
  } else {
    // This is a mixer, and its inputs' tags say nothing about its output.
    path.is_tag_handled = true;
    for (const ObjectRef<GstPad>& input : inputs) {
      const SourcePicture mixed = SourcePicture::at(input.get());
      path.picture.was_mixed_before_upright |=
          mixed.was_mixed_before_upright || !mixed.orientation.is_upright();
      path.picture.may_be_recording |= mixed.may_be_recording;
    }
  }
  if (runs_libtiff(element.get()))
    path.picture.orientation = left_by_libtiff(path.picture.orientation);
  path.apply_flip(flip_of(element.get()));
  if (is_a(element.get(), "GstNpuPyramid")) path.mark_upright();  // It turns its frames.

  const std::optional<Orientation> tag = orientation_tag_on(output.get());
  if (tag && tag != path.tag && !path.is_tag_handled) {
    path.tag = tag;
    path.set_orientation(*tag);
  }
  return path;
}

}  // namespace

SourcePicture SourcePicture::at(GstPad* sink) {
  const Event stream_start(gst_pad_get_sticky_event(sink, GST_EVENT_STREAM_START, 0));
  if (!stream_start) return UpstreamPath::trace_to(sink, std::nullopt).picture;
  const GstStructure* fields = gst_event_get_structure(stream_start.get());
  SourcePicture picture = UpstreamPath::trace_to(sink, announced_orientation(fields)).picture;
  picture.may_be_recording |= gst_structure_has_field(fields, "npu-may-be-recording") != FALSE;
  return picture;
}

Event start_of_still(Orientation orientation) {
  g_autofree char* id = g_uuid_string_random();
  Event event(gst_event_new_stream_start(id));
  gst_event_set_group_id(event.get(), gst_util_group_id_next());
  gst_structure_set(gst_event_writable_structure(event.get()), "npu-still-turns", G_TYPE_INT,
                    orientation.quarter_turns, "npu-still-mirrored", G_TYPE_BOOLEAN,
                    gboolean{orientation.mirrored}, nullptr);
  return event;
}

Event start_of_possible_recording(Event stream_start) {
  Event event(gst_event_make_writable(stream_start.release()));
  gst_structure_set(gst_event_writable_structure(event.get()), "npu-may-be-recording",
                    G_TYPE_BOOLEAN, TRUE, nullptr);
  return event;
}

}  // namespace npu
