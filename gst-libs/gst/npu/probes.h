// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

namespace npu {

/// The caps that pass a pad probe, or null if it sees something else. Their event owns them.
inline GstCaps* caps_in(GstPadProbeInfo* probe) {
  GstCaps* caps = nullptr;
  if ((probe->type & GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM) &&
      gst_pad_probe_info_get_event(probe)->type == GST_EVENT_CAPS)
    gst_event_parse_caps(gst_pad_probe_info_get_event(probe), &caps);
  return caps;
}

}  // namespace npu
