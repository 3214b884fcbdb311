// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <string>

#include "npu/base/error.h"

// Messages on the bus.
namespace npu {

/// Posts an error or a warning, without the secrets in its text.
void post_message(GstElement* element, GstMessageType type, ErrorKind kind, const char* text);
void post_message(GstElement* element, GstMessageType type, GQuark domain, int code,
                  const char* text);

/// Posts an element message, and takes the structure.
void post_structure(GstElement* element, GstStructure* structure);

/// Posts `npu-warning-ended`, which says that an earlier warning with this text no longer holds.
void post_warning_ended(GstElement* element, const std::string& warning);

/// Asks the application to calculate the pipeline's latency again.
void post_latency_changed(GstElement* element);

/// What an error message says, with its cause if the element gives one.
std::string error_text(GstMessage* message);

}  // namespace npu
