// SPDX-License-Identifier: LGPL-2.1-or-later
#include "media/photograph.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

#include <algorithm>
#include <array>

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

Pixbuf read_upright_rgb(const std::string& path, int longest = max_side) {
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

  // GdkPixbuf reads the EXIF data of few formats.
  if (const std::optional<Orientation> orientation = exif_orientation(file.text())) {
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

/// Returns the picture in the middle of a grey one that is twice as wide and high.
Pixbuf with_border(const Pixbuf& rgb) {
  const int width = gdk_pixbuf_get_width(rgb.get()), height = gdk_pixbuf_get_height(rgb.get());
  if (2 * std::max(width, height) > max_side) throw Error("it is too large to get a border");
  Pixbuf framed(gdk_pixbuf_new(GDK_COLORSPACE_RGB, FALSE, 8, 2 * width, 2 * height));
  gdk_pixbuf_fill(framed.get(), 0x808080FF);
  gdk_pixbuf_copy_area(rgb.get(), 0, 0, width, height, framed.get(), width / 2, height / 2);
  return framed;
}

}  // namespace

Photograph read_photograph(const std::string& path, Border border, int longest) {
  Pixbuf rgb = read_upright_rgb(path, longest);
  if (border == Border::added) rgb = with_border(rgb);
  const int width = gdk_pixbuf_get_width(rgb.get());
  const int height = gdk_pixbuf_get_height(rgb.get());
  GstVideoFrame from{};
  gst_video_info_set_format(&from.info, GST_VIDEO_FORMAT_RGB, width, height);
  from.info.stride[0] = gdk_pixbuf_get_rowstride(rgb.get());
  from.data[0] = gdk_pixbuf_get_pixels(rgb.get());

  Photograph photograph{};
  gst_video_info_set_format(&photograph.info, GST_VIDEO_FORMAT_NV12, width, height);
  photograph.info.colorimetry = from.info.colorimetry;
  photograph.info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
  photograph.info.chroma_site = GST_VIDEO_CHROMA_SITE_JPEG;
  photograph.buffer.reset(gst_buffer_new_allocate(nullptr, photograph.info.size, nullptr));

  GstVideoFrame to;
  if (!gst_video_frame_map(&to, &photograph.info, photograph.buffer.get(), GST_MAP_WRITE)) {
    throw Error("there is no memory for a picture of {}x{}", width, height);
  }
  const Handle<GstVideoConverter, gst_video_converter_free> converter(
      gst_video_converter_new(&from.info, &photograph.info, nullptr));
  gst_video_converter_frame(converter.get(), &from, &to);
  gst_video_frame_unmap(&to);
  return photograph;
}

Colours read_colours(const std::string& path) {
  const Pixbuf rgb = with_context(path, [&] { return read_upright_rgb(path); });
  Colours colours{{gdk_pixbuf_get_width(rgb.get()), gdk_pixbuf_get_height(rgb.get())}, {}};
  for (ptrdiff_t y = 0; y < colours.size.height; ++y) {
    const uint8_t* at = gdk_pixbuf_get_pixels(rgb.get()) + y * gdk_pixbuf_get_rowstride(rgb.get());
    for (int x = 0; x < colours.size.width; ++x, at += 3)
      colours.pixels.push_back({at[0], at[1], at[2]});
  }
  return colours;
}

void write_png(const std::string& path, const Colours& colours) {
  const auto [width, height] = colours.size;
  const Pixbuf rgb(gdk_pixbuf_new_from_data(colours.pixels.at(0).data(), GDK_COLORSPACE_RGB, FALSE,
                                            8, width, height, 3 * width, nullptr, nullptr));
  g_autoptr(GError) error = nullptr;
  if (!gdk_pixbuf_save(rgb.get(), path.c_str(), "png", &error, nullptr))
    throw Error("cannot write {}: {}", path, error->message);
}

}  // namespace npu
