// SPDX-License-Identifier: LGPL-2.1-or-later
#include "media/photograph.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "gst/npu/exif.h"
#include "npu/base/file.h"

namespace npu {
namespace {

using Pixbuf = Handle<GdkPixbuf, g_object_unref>;

/// Throws for a format that gdk-pixbuf reads only with a further package.
void name_missing_loader(std::string_view bytes) {
  const auto has_at = [&](size_t offset, std::string_view text) {
    return offset <= bytes.size() && bytes.substr(offset).starts_with(text);
  };
  constexpr const char* advice = "it is {} picture. Install {}, or save it as a JPEG";
  if (has_at(0, "RIFF") && has_at(8, "WEBP")) throw Error(advice, "a WebP", "webp-pixbuf-loader");
  if (has_at(4, "ftypavi")) throw Error(advice, "an AVIF", "libavif-gdk-pixbuf");
  if (has_at(4, "ftyphe") || has_at(4, "ftypmif1"))
    throw Error(advice, "a HEIC", "heif-gdk-pixbuf");
}

Pixbuf read_upright_rgb(const std::string& path, int longest) {
  int width = 0, height = 0;
  if (!is_file(path)) throw Error("there is no such file");
  const FileBytes file(path);
  if (is_truncated_jpeg(file.text())) throw Error("the JPEG file is cut short");
  if (!gdk_pixbuf_get_file_info(path.c_str(), &width, &height)) name_missing_loader(file.text());
  g_autoptr(GError) error = nullptr;
  const Pixbuf stored(std::max(width, height) > longest
                          ? gdk_pixbuf_new_from_file_at_size(path.c_str(), longest, longest, &error)
                          : gdk_pixbuf_new_from_file(path.c_str(), &error));
  if (!stored) throw Error("{}", error ? error->message : "it is not a picture");

  // GdkPixbuf reads the EXIF data of few formats. It does that of a TIFF, and has obeyed it in
  // part.
  const std::optional<Orientation> orientation = exif_orientation(file.text());
  if (orientation && !is_tiff_file(file.text())) {
    constexpr std::array plain{"1", "6", "3", "8"}, mirrored{"2", "7", "4", "5"};
    gdk_pixbuf_set_option(
        stored.get(), "orientation",
        (orientation->mirrored ? mirrored : plain).at(orientation->quarter_turns));
  }
  Pixbuf upright(gdk_pixbuf_apply_embedded_orientation(stored.get()));
  if (!gdk_pixbuf_get_has_alpha(upright.get())) return upright;
  width = gdk_pixbuf_get_width(upright.get());
  height = gdk_pixbuf_get_height(upright.get());
  Pixbuf white(gdk_pixbuf_new(GDK_COLORSPACE_RGB, FALSE, 8, width, height));
  gdk_pixbuf_fill(white.get(), 0xFFFFFFFF);
  gdk_pixbuf_composite(upright.get(), white.get(), 0, 0, width, height, 0, 0, 1, 1,
                       GDK_INTERP_NEAREST, 255);
  return white;
}

Colours black_picture(Size size) {
  return {size, std::vector<Pixel>(static_cast<size_t>(size.width) * size.height)};
}

Colours colours_in(const Pixbuf& rgb) {
  const int width = gdk_pixbuf_get_width(rgb.get()), height = gdk_pixbuf_get_height(rgb.get());
  Colours colours = black_picture({width, height});
  for (ptrdiff_t y = 0; y < height; ++y) {
    const uint8_t* row = gdk_pixbuf_get_pixels(rgb.get()) + y * gdk_pixbuf_get_rowstride(rgb.get());
    std::memcpy(&colours.pixels[y * width], row, width * sizeof(Pixel));
  }
  return colours;
}

// These two views share the pixels of `colours`.
Pixbuf pixbuf_view(const Colours& colours) {
  const auto [width, height] = colours.size;
  return Pixbuf(gdk_pixbuf_new_from_data(colours.pixels.at(0).data(), GDK_COLORSPACE_RGB, FALSE, 8,
                                         width, height, 3 * width, nullptr, nullptr));
}

GstVideoFrame frame_view(const Colours& colours) {
  GstVideoFrame frame{};
  gst_video_info_set_format(&frame.info, GST_VIDEO_FORMAT_RGB, colours.size.width,
                            colours.size.height);
  frame.info.stride[0] = 3 * colours.size.width;
  frame.data[0] = const_cast<Pixel*>(colours.pixels.data());
  return frame;
}

GstVideoFrame map_frame(const Photograph& photograph, GstMapFlags access) {
  GstVideoFrame frame;
  if (!gst_video_frame_map(&frame, &photograph.info, photograph.buffer.get(), access)) {
    throw Error("there is no memory for a picture of {}x{}", photograph.info.width,
                photograph.info.height);
  }
  return frame;
}

/// Takes ownership of `options`.
void convert_frame(const GstVideoFrame& from, GstVideoFrame to, GstStructure* options = nullptr) {
  // The converter requires these to be equal.
  to.info.fps_n = from.info.fps_n;
  to.info.fps_d = from.info.fps_d;
  to.info.interlace_mode = from.info.interlace_mode;
  const Handle<GstVideoConverter, gst_video_converter_free> converter(
      gst_video_converter_new(&from.info, &to.info, options));
  gst_video_converter_frame(converter.get(), &from, &to);
}

}  // namespace

Colours read_colours(const std::string& path, int longest) {
  return colours_in(read_upright_rgb(path, longest));
}

void write_png(const std::string& path, const Colours& colours) {
  g_autoptr(GError) error = nullptr;
  if (!gdk_pixbuf_save(pixbuf_view(colours).get(), path.c_str(), "png", &error, nullptr))
    throw Error("cannot write {}: {}", path, error->message);
}

Photograph to_frame(const Colours& colours) {
  const GstVideoFrame from = frame_view(colours);
  Photograph photograph{};
  gst_video_info_set_format(&photograph.info, GST_VIDEO_FORMAT_NV12, colours.size.width,
                            colours.size.height);
  photograph.info.colorimetry = from.info.colorimetry;
  photograph.info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
  photograph.info.chroma_site = GST_VIDEO_CHROMA_SITE_JPEG;
  photograph.buffer.reset(gst_buffer_new_allocate(nullptr, photograph.info.size, nullptr));
  GstVideoFrame to = map_frame(photograph, GST_MAP_WRITE);
  convert_frame(from, to);
  gst_video_frame_unmap(&to);
  return photograph;
}

Colours colours_of(const Photograph& frame) {
  Colours colours = black_picture({frame.info.width, frame.info.height});
  GstVideoFrame from = map_frame(frame, GST_MAP_READ);
  convert_frame(from, frame_view(colours));
  gst_video_frame_unmap(&from);
  return colours;
}

Colours resized(const Colours& colours, Size size) {
  Colours result = black_picture(size);
  GstStructure* catmull_rom =
      gst_structure_new("options", GST_VIDEO_RESAMPLER_OPT_CUBIC_B, G_TYPE_DOUBLE, 0.0,
                        GST_VIDEO_RESAMPLER_OPT_CUBIC_C, G_TYPE_DOUBLE, 0.5, nullptr);
  convert_frame(frame_view(colours), frame_view(result), catmull_rom);
  return result;
}

Colours with_border(const Colours& colours) {
  const auto [width, height] = colours.size;
  Colours framed{{2 * width, 2 * height}, {}};
  framed.pixels.resize(4 * colours.pixels.size(), {128, 128, 128});
  gdk_pixbuf_copy_area(pixbuf_view(colours).get(), 0, 0, width, height, pixbuf_view(framed).get(),
                       width / 2, height / 2);
  return framed;
}

Colours through_jpeg(const Colours& colours, int quality) {
  g_autoptr(GError) error = nullptr;
  g_autofree char* bytes = nullptr;
  gsize size = 0;
  if (!gdk_pixbuf_save_to_buffer(pixbuf_view(colours).get(), &bytes, &size, "jpeg", &error,
                                 "quality", std::to_string(quality).c_str(), nullptr))
    throw Error("cannot make a JPEG: {}", error->message);
  const Handle<GInputStream, g_object_unref> stream(
      g_memory_input_stream_new_from_data(bytes, static_cast<gssize>(size), nullptr));
  const Pixbuf decoded(gdk_pixbuf_new_from_stream(stream.get(), nullptr, &error));
  if (!decoded) throw Error("cannot read a JPEG: {}", error->message);
  return colours_in(decoded);
}

}  // namespace npu
