// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/suppression.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>

namespace npu {
std::pair<float, size_t> Suppression::strike_out(const Box& box, int kind, float share) {
  const Four left = box.x - Four{}, top = box.y - Four{}, right = box.right() - Four{},
             bottom = box.bottom() - Four{};
  const float area = box.area();
  Four best = struck - Four{};
  FourWhole standing{};
  for (Group& group : groups_) {
    const Four own_right = group.left + group.width, own_bottom = group.top + group.height;
    const Four width =
        (own_right < right ? own_right : right) - (group.left > left ? group.left : left);
    const Four height =
        (own_bottom < bottom ? own_bottom : bottom) - (group.top > top ? group.top : top);
    const FourWhole hidden = (width > 0) & (height > 0) & (group.kind == kind) &
                             (width * height > share * (group.width * group.height + area));
    group.score = hidden ? struck : group.score;
    best = group.score > best ? group.score : best;
    standing -= group.score > struck;
  }
  return {std::max({best[0], best[1], best[2], best[3]}),
          standing[0] + standing[1] + standing[2] + standing[3]};
}

void Suppression::close_gaps() {
  size_t count = 0;
  for (const Group& from : groups_) {
    for (int lane = 0; lane < 4; ++lane) {
      if (from.score[lane] == struck) continue;
      Group& to = groups_[count / 4];
      const size_t place = count++ % 4;
      to.left[place] = from.left[lane];
      to.top[place] = from.top[lane];
      to.width[place] = from.width[lane];
      to.height[place] = from.height[lane];
      to.score[place] = from.score[lane];
      to.kind[place] = from.kind[lane];
      to.index[place] = from.index[lane];
    }
  }
  for (; count % 4 != 0; ++count) groups_[count / 4].score[count % 4] = struck;
  groups_ = groups_.first(count / 4);
}

std::vector<Suppression::Survivor> Suppression::survivors(float overlap, size_t most) {
  // i / (a + b - i) > t is i > t / (1 + t) * (a + b), which needs no division.
  const float share =
      overlap < 1 ? overlap / (1 + overlap) : std::numeric_limits<float>::infinity();
  std::vector<Survivor> kept;
  kept.reserve(32);
  Four first = struck - Four{};
  for (const Group& group : groups_) first = group.score > first ? group.score : first;
  float best = std::max({first[0], first[1], first[2], first[3]});
  while (best != struck && (most == 0 || kept.size() < most)) {
    Group* group = groups_.data();
    while (std::bit_cast<std::array<uint64_t, 2>>(group->score == best) ==
           std::array<uint64_t, 2>{})
      ++group;
    int lane = 0;
    while (group->score[lane] != best) ++lane;
    group->score[lane] = struck;
    const Box box{group->left[lane], group->top[lane], group->width[lane], group->height[lane]};
    const bool sound = box.finite();
    met_garbage_ |= !sound;
    if (sound) kept.push_back({group->index[lane], box});
    const auto [next, standing] = strike_out(sound ? box : Box(), group->kind[lane], share);
    best = next;
    if (groups_.size() > 16 && standing < 3 * groups_.size()) close_gaps();
  }
  return kept;
}

}  // namespace npu
