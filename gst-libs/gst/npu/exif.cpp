// SPDX-License-Identifier: LGPL-2.1-or-later
#include "gst/npu/exif.h"

#include <gst/tag/tag.h>

#include <array>

#include "gst/npu/references.h"

namespace npu {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view exif_header = "Exif\0\0"sv;

bool has_text_at(std::string_view bytes, size_t offset, std::string_view text) {
  return offset <= bytes.size() && bytes.substr(offset).starts_with(text);
}

bool is_png_file(std::string_view bytes) { return has_text_at(bytes, 1, "PNG"); }
bool is_webp_file(std::string_view bytes) {
  return bytes.starts_with("RIFF") && has_text_at(bytes, 8, "WEBP");
}

/// The part of a JPEG before its first scan, which describes the picture.
struct JpegHeader {
  std::string_view exif;
  size_t end = 2;

  /// A segment has a marker and a length that counts itself. Fill bytes may come before it.
  explicit JpegHeader(std::string_view bytes) {
    while (end + 4 <= bytes.size() && bytes[end] == '\xFF' && bytes[end + 1] != '\xDA') {
      const size_t length = GST_READ_UINT16_BE(&bytes[end + 2]);
      if (exif.empty() && bytes[end + 1] == '\xE1' && has_text_at(bytes, end + 4, exif_header))
        exif = bytes.substr(end + 4, length - 2);
      end += bytes[end + 1] == '\xFF' ? 1 : 2 + length;
    }
  }
};

/// A chunk has a length, a type, data and a checksum.
std::string_view exif_in_png(std::string_view bytes) {
  for (uint64_t at = 8; at + 8 <= bytes.size();) {
    const uint64_t length = GST_READ_UINT32_BE(&bytes[at]);
    if (has_text_at(bytes, at + 4, "eXIf")) return bytes.substr(at + 8, length);
    at += 12 + length;
  }
  return {};
}

/// A chunk has a type, a length, and data that is padded to an even length.
std::string_view exif_in_webp(std::string_view bytes) {
  for (uint64_t at = 12; at + 8 <= bytes.size();) {
    const uint64_t length = GST_READ_UINT32_LE(&bytes[at + 4]);
    if (has_text_at(bytes, at, "EXIF")) return bytes.substr(at + 8, length);
    at += 8 + length + length % 2;
  }
  return {};
}

std::optional<Orientation> orientation_in_tags(const GstTagList* tags) {
  const char* value = nullptr;
  if (!gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &value))
    return std::nullopt;
  const std::string_view name = value;
  constexpr std::array rotations{"rotate-0", "rotate-90", "rotate-180", "rotate-270"};
  for (int turns = 0; turns < 4; ++turns) {
    if (name.ends_with(rotations.at(turns))) return Orientation{turns, name.starts_with("flip-")};
  }
  return std::nullopt;
}

}  // namespace

bool is_jpeg_file(std::string_view start) { return start.starts_with("\xFF\xD8"); }

bool is_tiff_file(std::string_view start) {
  return start.starts_with("II*\0"sv) || start.starts_with("MM\0*"sv);
}

bool is_picture(std::string_view start) {
  return is_jpeg_file(start) || is_png_file(start) || is_webp_file(start) || is_tiff_file(start) ||
         start.starts_with("BM");
}

bool is_truncated_jpeg(std::string_view bytes) {
  // The header may hold a whole thumbnail, with an end marker of its own.
  return is_jpeg_file(bytes) && bytes.find("\xFF\xD9", JpegHeader(bytes).end) == bytes.npos;
}

std::optional<Orientation> exif_orientation(std::string_view file) {
  std::string_view exif;
  if (is_jpeg_file(file)) exif = JpegHeader(file).exif;
  if (is_png_file(file)) exif = exif_in_png(file);
  if (is_webp_file(file)) exif = exif_in_webp(file);
  if (is_tiff_file(file)) exif = file;
  if (exif.starts_with(exif_header)) exif.remove_prefix(exif_header.size());
  if (exif.empty()) return std::nullopt;
  const Buffer buffer(gst_buffer_new_memdup(exif.data(), exif.size()));
  const MiniRef<GstTagList> tags(gst_tag_list_from_exif_buffer_with_tiff_header(buffer.get()));
  return tags ? orientation_in_tags(tags.get()) : std::nullopt;
}

std::optional<Orientation> tagged_orientation(GstEvent* event) {
  if (event->type != GST_EVENT_TAG) return std::nullopt;
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  return orientation_in_tags(tags);
}

}  // namespace npu
