// SPDX-License-Identifier: LGPL-2.1-or-later
#include "media/picture_file.h"

#include <gst/tag/tag.h>

#include <algorithm>
#include <array>

#include "gst/npu/references.h"

namespace npu {
namespace {

using namespace std::string_view_literals;

bool has_at(std::string_view bytes, size_t offset, std::string_view text) {
  return offset <= bytes.size() && bytes.substr(offset).starts_with(text);
}

bool is_webp(std::string_view bytes) {
  return has_at(bytes, 0, "RIFF") && has_at(bytes, 8, "WEBP");
}

std::string_view exif_chunk(std::string_view bytes) {
  const bool is_png = has_at(bytes, 1, "PNG");
  if (!is_png && !is_webp(bytes)) return {};
  // A PNG chunk has a length, a type, data and a checksum. A RIFF chunk has a type, a length and
  // data that is padded to an even length.
  for (uint64_t at = is_png ? 8 : 12; at + 8 <= bytes.size();) {
    const char* header = &bytes[at];
    const uint64_t length = is_png ? GST_READ_UINT32_BE(header) : GST_READ_UINT32_LE(header + 4);
    if (is_png ? has_at(bytes, at + 4, "eXIf") : has_at(bytes, at, "EXIF"))
      return bytes.substr(at + 8, length);
    at += 8 + length + (is_png ? 4 : length % 2);
  }
  return {};
}

}  // namespace

bool is_truncated_jpeg(std::string_view bytes) {
  if (!bytes.starts_with("\xFF\xD8")) return false;
  // Skip the segments before the first scan, since they may hold a whole thumbnail.
  size_t at = 2;
  while (at + 4 <= bytes.size() && bytes[at] == '\xFF' && bytes[at + 1] != '\xDA')
    at += bytes[at + 1] == '\xFF' ? 1 : 2 + GST_READ_UINT16_BE(&bytes[at + 2]);
  return bytes.find("\xFF\xD9", at) == std::string_view::npos;
}

int chunk_orientation(std::string_view bytes) {
  std::string_view exif = exif_chunk(bytes);
  if (exif.starts_with("Exif\0\0"sv)) exif.remove_prefix(6);
  if (exif.empty()) return 0;
  const Buffer buffer(gst_buffer_new_memdup(exif.data(), exif.size()));
  const MiniRef<GstTagList> tags(gst_tag_list_from_exif_buffer_with_tiff_header(buffer.get()));
  const char* name = nullptr;
  if (!tags || !gst_tag_list_peek_string_index(tags.get(), GST_TAG_IMAGE_ORIENTATION, 0, &name))
    return 0;
  constexpr std::array names{"rotate-0"sv,        "flip-rotate-0"sv,   "rotate-180"sv,
                             "flip-rotate-180"sv, "flip-rotate-270"sv, "rotate-90"sv,
                             "flip-rotate-90"sv,  "rotate-270"sv};
  return static_cast<int>(std::ranges::find(names, name) - names.begin()) % 8 + 1;
}

std::string missing_loader_hint(std::string_view bytes) {
  if (is_webp(bytes)) return "it is a WebP picture. Install webp-pixbuf-loader";
  if (has_at(bytes, 4, "ftypavi")) return "it is an AVIF picture. Install libavif-gdk-pixbuf";
  if (has_at(bytes, 4, "ftyphe") || has_at(bytes, 4, "ftypmif1"))
    return "it is a HEIC picture. Install heif-gdk-pixbuf";
  return "";
}

}  // namespace npu
