// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace npu {

using DownloadProgress = std::function<void(uint64_t done, uint64_t total)>;

/// Downloads `url` over HTTP or HTTPS. `path` appears only when the file is complete and has that
/// checksum. An interrupted download stays in `path`.part, and the next one resumes from there.
void download(const std::string& url, const std::string& sha256, const std::string& path,
              const DownloadProgress& progress);

}  // namespace npu
