// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/track/readings.h"

namespace npu {

Text Readings::vote(Text reading) {
  constexpr size_t most_kept = 15;
  latest_.insert(latest_.begin(), std::move(reading));
  if (latest_.size() > most_kept) latest_.pop_back();
  Text winner;
  float most = -1;
  for (const Text& one : latest_) {
    float sum = 0, count = 0;
    for (const Text& other : latest_) {
      if (other.text != one.text) continue;
      sum += other.score;
      ++count;
    }
    if (sum <= most) continue;
    most = sum;
    winner = {one.text, sum / count};
  }
  return winner;
}

}  // namespace npu
