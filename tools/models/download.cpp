// SPDX-License-Identifier: LGPL-2.1-or-later
#include "models/download.h"

#include <curl/curl.h>
#include <sys/file.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "npu/base/error.h"
#include "npu/base/file.h"
#include "npu/base/handle.h"
#include "npu/version.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

constexpr int most_attempts = 20;

struct Attempt {
  CURLcode code;
  long status;
  std::string reason;
};

/// Appends the rest of `url` to `file`, which holds its first `offset` bytes.
Attempt fetch_rest(const std::string& url, FILE* file, curl_off_t offset,
                   const DownloadProgress& progress) {
  std::function<void(curl_off_t, curl_off_t)> tell = [&](curl_off_t total, curl_off_t done) {
    progress(offset + done, total > 0 ? offset + total : 0);
  };
  const curl_xferinfo_callback on_progress = [](void* to, curl_off_t total, curl_off_t done,
                                                curl_off_t, curl_off_t) {
    (*static_cast<decltype(tell)*>(to))(total, done);
    return 0;
  };
  std::array<char, CURL_ERROR_SIZE> detail{};
  const Handle<CURL, curl_easy_cleanup> curl(curl_easy_init());
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  set(CURLOPT_URL, url.c_str());
#if CURL_AT_LEAST_VERSION(7, 85, 0)
  set(CURLOPT_PROTOCOLS_STR, "http,https");
#else
  set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#endif
  set(CURLOPT_USERAGENT, "gst-npu/" GST_NPU_VERSION);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 5L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, 15L);
  set(CURLOPT_RESUME_FROM_LARGE, offset);
  set(CURLOPT_WRITEDATA, file);
  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_XFERINFOFUNCTION, on_progress);
  set(CURLOPT_XFERINFODATA, &tell);
  set(CURLOPT_NOPROGRESS, 0L);

  Attempt attempt{curl_easy_perform(curl.get()), 0, detail.data()};
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &attempt.status);
  if (std::fflush(file) != 0 || attempt.code == CURLE_WRITE_ERROR) {
    throw Error("cannot save the download of {}: {}", url, errno_text());
  }
  if (attempt.reason.empty()) attempt.reason = curl_easy_strerror(attempt.code);
  return attempt;
}

}  // namespace

void download(const std::string& url, const std::string& sha256, const std::string& path,
              const DownloadProgress& progress) {
  const std::string part = path + ".part";
  fs::create_directories(fs::path(path).parent_path());
  const Handle<FILE, close_file> file(std::fopen(part.c_str(), "abe"));
  if (!file) throw Error("cannot write {}: {}", part, errno_text());
  if (flock(fileno(file.get()), LOCK_EX | LOCK_NB) != 0) {
    throw Error("another process is downloading {}. Try again when it has finished.", path);
  }

  // Bytes from an earlier run may belong to another file, so one checksum failure restarts the
  // download.
  bool may_start_over = fs::file_size(part) > 0;
  for (int attempts = 1;; ++attempts) {
    const auto had = fs::file_size(part);
    const Attempt attempt = fetch_rest(url, file.get(), static_cast<curl_off_t>(had), progress);
    const std::string sum = sha256_of_file(part);
    if (sum == sha256) break;

    const bool complete = attempt.code == CURLE_OK || attempt.status == 416;
    const bool no_resuming = attempt.code == CURLE_RANGE_ERROR;
    if (attempts < most_attempts) {
      if (no_resuming || (complete && std::exchange(may_start_over, false))) {
        fs::resize_file(part, 0);
        continue;
      }
      if (!complete && fs::file_size(part) > had) continue;
    }
    if (complete || fs::file_size(part) == 0) fs::remove(part);
    if (!complete) throw Error("cannot download {}: {}", url, attempt.reason);
    throw Error("{} has sha256 {}, but the card expects {}. It was not kept.", url, sum, sha256);
  }
  fs::rename(part, path);
}

}  // namespace npu
