// SPDX-License-Identifier: LGPL-2.1-or-later
#include "publish/best_crops.h"

#include <fmt/chrono.h>
#include <glib/gstdio.h>

#include "gst/npu/frame.h"
#include "npu/base/file.h"
#include "npu/select/view_quality.h"
#include "npu/track/per_track.h"

namespace npu {
namespace {

/// A detector needs some of the surroundings to find the object in the crop again.
constexpr float crop_margin = 0.3F;
constexpr int longest_crop_side = 512;
/// Cutting a crop for every slight improvement would cost time on most frames.
constexpr float worth_replacing = 1.05F;

}  // namespace

void BestCrops::prepare_folder(const std::string& folder) {
  if (g_mkdir_with_parents(folder.c_str(), 0700) != 0 || g_access(folder.c_str(), W_OK) != 0)
    throw errno_error(ErrorKind::open_write, "cannot keep crops in " + folder);
}

void BestCrops::update(GstBuffer* frame, const GstVideoInfo& info, const Results& results) {
  if (GST_VIDEO_INFO_FORMAT(&info) != GST_VIDEO_FORMAT_NV12)
    throw Error(ErrorKind::format, "crops needs NV12 frames. Put npupublish before videoconvert.");
  std::erase_if(views_, [&](const auto& entry) { return has_ended(results, entry.first); });
  std::shared_ptr<const LayeredFrame> layered;
  for (const Object& object : results.objects) {
    const Rect part = object.box.grown(crop_margin).pixels_in(results.frame);
    if (!object.track || object.predicted || part.empty()) continue;
    View& view = views_[object.track_key()];
    if (view.pixels && view_rating(object) <= worth_replacing * view.rating) continue;

    const int longest = std::max({part.width, part.height, longest_crop_side});
    const auto side = [&](int length) {
      return std::max(16, length * longest_crop_side / longest / 2 * 2);
    };
    const Size size{side(part.width), side(part.height)};
    view.rating = view_rating(object);
    gst_video_info_set_format(&view.info, GST_VIDEO_FORMAT_NV12, size.width, size.height);
    view.info.colorimetry.matrix = GST_VIDEO_COLOR_MATRIX_BT601;
    view.info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
    view.pixels.reset(gst_buffer_new_allocate(nullptr, view.info.size, nullptr));
    if (!layered) layered = map_layered_frame(frame, info);
    const Placement placement{Affine::between(Box::of(size), Box::of(part)), Rect::of(size), size};
    GstVideoFrame to;
    if (!gst_video_frame_map(&to, &view.info, view.pixels.get(), GST_MAP_WRITE))
      throw Error("there is no memory for a crop");
    resizer_.cut(*layered, placement, {},
                 Image::view(size, static_cast<uint8_t*>(to.data[0]), to.info.stride[0],
                             static_cast<uint8_t*>(to.data[1]), to.info.stride[1],
                             colorimetry_of(view.info)));
    gst_video_frame_unmap(&to);
  }
}

std::string BestCrops::save(const TrackEvent& event, const std::string& folder) {
  const auto view = views_.extract({event.track, event.tracker});
  if (!view) return "";
  const Caps raw(gst_video_info_to_caps(&view.mapped().info)),
      jpeg(gst_caps_new_empty_simple("image/jpeg"));
  const MiniRef<GstSample> pixels(
      gst_sample_new(view.mapped().pixels.get(), raw.get(), nullptr, nullptr));
  g_autoptr(GError) error = nullptr;
  const MiniRef<GstSample> encoded(
      gst_video_convert_sample(pixels.get(), jpeg.get(), 5 * GST_SECOND, &error));
  if (!encoded)
    throw Error(ErrorKind::write, "cannot encode a JPEG: {}", error ? error->message : "");
  GstBuffer* buffer = gst_sample_get_buffer(encoded.get());
  std::string bytes(gst_buffer_get_size(buffer), 0);
  gst_buffer_extract(buffer, 0, bytes.data(), bytes.size());

  // Several cameras may share the folder, and each counts its tracks from 1.
  std::string path = fmt::format("{}/{:%Y%m%dT%H%M%SZ}-{}-{:08x}.jpg", folder,
                                 fmt::gmtime(std::time(nullptr)), event.track, g_random_int());
  if (!g_file_set_contents_full(path.c_str(), bytes.data(), std::ssize(bytes),
                                G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error))
    throw Error(ErrorKind::write, "{}", error->message);
  return path;
}

}  // namespace npu
