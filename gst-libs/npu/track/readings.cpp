// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/readings.h"

#include <glib.h>

namespace npu {
namespace {

std::u32string letters_and_digits(const std::string& text) {
  std::u32string kept;
  g_autofree gunichar* characters = g_utf8_to_ucs4(text.c_str(), -1, nullptr, nullptr, nullptr);
  for (const gunichar* at = characters; at && *at != 0; ++at) {
    if (g_unichar_isalnum(*at)) kept += *at;
  }
  return kept;
}

}  // namespace

Text Readings::vote(const Text& reading) {
  constexpr size_t most_kept = 15;
  latest_.insert(latest_.begin(), {reading, letters_and_digits(reading.text)});
  if (latest_.size() > most_kept) latest_.pop_back();
  Text winner;
  std::pair most(-1.F, 0.F);
  for (const Reading& one : latest_) {
    float alike = 0, same = 0, count = 0;
    for (const Reading& other : latest_) {
      alike += other.letters == one.letters ? other.score : 0;
      same += other.text == one.text ? other.score : 0;
      count += other.text == one.text ? 1 : 0;
    }
    if (std::pair(alike, same) <= most) continue;
    most = {alike, same};
    winner = {one.text, same / count};
  }
  return winner;
}

}  // namespace npu
