// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "serve/http_request.h"
#include "serve/service.h"

namespace npu {

/// Answers one of the requests that docs/serve.md lists, now or later.
void answer_request(Service& service, const std::vector<std::string>& path,
                    const std::shared_ptr<HttpRequest>& request);

}  // namespace npu
