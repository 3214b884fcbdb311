// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "serve/service.h"

// How the service is doing, for people and for monitors.
namespace npu {

/// Whether every camera delivers frames.
bool is_healthy(const Service& service);
/// `status` is `ok`, `degraded` if a part besides the cameras fails, or `failing`.
Json health_json(Service& service, bool with_details);
/// In Prometheus's text format.
std::string metrics_text(Service& service);

}  // namespace npu
