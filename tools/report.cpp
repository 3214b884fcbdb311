// SPDX-License-Identifier: LGPL-2.1-or-later
#include "report.h"

#include <fmt/core.h>
#include <glib.h>
#include <unistd.h>

#include <iostream>

namespace npu {
namespace {

/// In terminal cells, of which a Chinese character takes two.
size_t width_of(const std::string& text) {
  if (!g_utf8_validate(text.c_str(), -1, nullptr)) return text.size();
  size_t width = 0;
  for (const char* at = text.c_str(); *at != '\0'; at = g_utf8_next_char(at)) {
    width += g_unichar_iswide(g_utf8_get_char(at)) ? 2 : 1;
  }
  return width;
}

}  // namespace

void Report::line(const std::string& text) {
  if (as_json_) return;
  clear_progress();
  std::cout << text << '\n' << std::flush;
}

void Report::table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  for (const auto& row : rows) {
    std::string text;
    for (size_t i = 0; i < row.size(); ++i) {
      text += row[i];
      if (i + 1 < row.size()) text.append(widths[i] - width_of(row[i]) + 2, ' ');
    }
    line(text);
  }
}

void Report::progress(const std::string& what, uint64_t done, uint64_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (!isatty(STDERR_FILENO) || now - last_progress_ < std::chrono::milliseconds(100)) return;
  last_progress_ = now;
  showing_progress_ = true;
  const std::string share = total > 0 ? fmt::format(" of {} ({}%)", total, 100 * done / total) : "";
  std::cerr << fmt::format("\r\033[K{}: {}{}", what, done, share);
}

void Report::fault(const std::string& message) {
  clear_progress();
  std::cerr << "gst-npu: " << message << '\n';
  json_["error"] = message;
}

bool Report::close() {
  clear_progress();
  if (as_json_) std::cout << json_.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  if (std::cout.flush()) return true;
  fault("cannot write to standard output");
  return false;
}

void Report::clear_progress() {
  if (std::exchange(showing_progress_, false)) std::cerr << "\r\033[K";
}

}  // namespace npu
