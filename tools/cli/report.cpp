// SPDX-License-Identifier: LGPL-2.1-or-later
#include "cli/report.h"

#include <fmt/core.h>
#include <glib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

#include "npu/base/log.h"

namespace npu {
namespace {

/// The width in terminal cells. A Chinese character takes two.
size_t width_of(const std::string& text) {
  if (!g_utf8_validate(text.c_str(), -1, nullptr)) return text.size();
  size_t width = 0;
  for (const char* at = text.c_str(); *at != '\0'; at = g_utf8_next_char(at)) {
    width += g_unichar_iswide(g_utf8_get_char(at)) ? 2 : 1;
  }
  return width;
}

/// Replaces control characters, so that names from files cannot send commands to the terminal.
std::string without_controls(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return g_ascii_iscntrl(letter) && letter != '\n'; }, '?');
  return text;
}

}  // namespace

void Report::line(const std::string& text) {
  if (as_json_) return;
  clear_progress();
  std::cout << without_controls(text) << '\n' << std::flush;
}

std::string aligned(const Rows& rows, Figures figures) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    if (&row != rows.data()) text += '\n';
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string room(widths[i] - width_of(row[i]), ' ');
      text += (figures == Figures::right && i > 0 ? room + row[i] : row[i] + room) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
  }
  return text;
}

std::string as_percentage(double share, int digits) {
  return std::isfinite(share) ? fmt::format("{:.{}f}%", 100 * share, digits) : "-";
}

void Report::table(const Rows& rows, Figures figures) {
  if (!rows.empty()) line(aligned(rows, figures));
}

bool Report::on_terminal() const { return isatty(STDERR_FILENO) != 0; }

void Report::live(const std::string& text) {
  if (!on_terminal()) return;
  clear_progress();
  // Lines that wrap or scroll away cannot be erased, so prevent both.
  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const size_t room = window.ws_row > 0 ? window.ws_row : 24;
  std::string shown;
  live_lines_ = 1;
  for (const char letter : without_controls(text)) {
    if (letter == '\n' && live_lines_ == room) break;
    live_lines_ += letter == '\n' ? 1 : 0;
    shown += letter;
  }
  std::cerr << "\033[?7l" + shown + "\033[?7h";
}

void Report::progress(const std::string& what, uint64_t done, uint64_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_progress_ < std::chrono::milliseconds(100)) return;
  last_progress_ = now;

  const std::string share = total > 0 ? fmt::format(" of {} ({}%)", total, 100 * done / total) : "";
  live(fmt::format("{}: {}{}", what, done, share));
}

void print_note(const std::string& message) {
  std::cerr << without_controls(without_secrets(message)) + '\n';
}

void print_warning(const std::string& message) { print_note("gst-npu: warning: " + message); }

void Report::note(const std::string& message) {
  clear_progress();
  print_note(message);
}

void Report::warning(const std::string& message) {
  clear_progress();
  print_warning(message);
}

void Report::fault(const std::string& message) {
  clear_progress();
  print_note("gst-npu: " + message);
  json_["error"] = without_secrets(message);
}

bool Report::close() {
  clear_progress();
  if (as_json_) std::cout << to_text(json_, 2) << '\n';
  if (std::cout.flush()) return true;
  fault("cannot write to standard output");
  return false;
}

void Report::clear_progress() {
  if (live_lines_ > 1) std::cerr << fmt::format("\033[{}A", live_lines_ - 1);
  if (std::exchange(live_lines_, 0) > 0) std::cerr << "\r\033[J";
}

}  // namespace npu
