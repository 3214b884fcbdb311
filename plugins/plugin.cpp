// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/registration.h"
#include "npu/base/log.h"
#include "npu/version.h"

GST_DEBUG_CATEGORY(npu_debug);

namespace npu {

// Each is defined beside its element.
ElementClass pyramid_class(), resizer_class(), infer_class(), postproc_class(), match_class(),
    overlay_class(), publish_class(), tracker_class(), zones_class(), motion_class(),
    detect_class(), source_class();
bool register_tracer(GstPlugin* plugin);

namespace {

void log_to_gstreamer(LogLevel level, std::string_view message) {
  constexpr std::array levels{GST_LEVEL_WARNING, GST_LEVEL_INFO, GST_LEVEL_DEBUG};
  GST_CAT_LEVEL_LOG(npu_debug, levels.at(static_cast<size_t>(level)), nullptr, "%.*s",
                    static_cast<int>(message.size()), message.data());
}

gboolean register_all(GstPlugin* plugin) {
  GST_DEBUG_CATEGORY_INIT(npu_debug, "npu", 0, "gst-npu's elements and runtimes");
  set_log_sink(log_to_gstreamer);
  for (const auto describe :
       {pyramid_class, resizer_class, infer_class, postproc_class, match_class, overlay_class,
        publish_class, tracker_class, zones_class, motion_class, detect_class, source_class}) {
    if (!register_element(plugin, describe())) return FALSE;
  }
  return register_tracer(plugin);
}

}  // namespace
}  // namespace npu

#define PACKAGE "gst-npu"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, npu,
                  "Image pyramid, ROI resizer and NPU inference", npu::register_all,
                  GST_NPU_VERSION, "LGPL", PACKAGE, "Unknown package origin")
