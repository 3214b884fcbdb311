// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include "npu/results/event.h"

namespace npu {

/// An element message named npu-event. `line` is the event as JSON.
GstMessage* event_message(GstElement* from, const TrackEvent& event, const std::string& source,
                          std::string_view line);

}  // namespace npu
