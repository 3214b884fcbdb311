// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/image/arena.h"

#include <algorithm>

#include "support/expect.h"

namespace npu {
namespace {

TEST(Arena, BlocksKeepTheirBytesWhileOthersComeAndGo) {
  Arena arena(100);
  std::map<int, std::span<uint8_t>> blocks;
  for (int i = 0; i < 60; ++i) {
    const size_t size = i % 4 == 0 ? i : i * 7919 % 30000;
    auto* block = static_cast<uint8_t*>(arena.take(size));
    ASSERT_EQ(reinterpret_cast<uintptr_t>(block) % 64, 0U);
    blocks[i] = {block, size + 64};
    std::ranges::fill(blocks[i], i);
    if (i % 3 == 2) arena.release(blocks.extract(i - 1).mapped().data());
    arena.trim();
  }
  for (const auto& [i, block] : blocks) {
    EXPECT_EQ(std::ranges::count(block, i), std::ssize(block)) << i;
    arena.release(block.data());
  }
  EXPECT_EQ(arena.take(SIZE_MAX), nullptr);
}

#ifndef __SANITIZE_ADDRESS__
TEST(Arena, JoinsFreeNeighboursForALargerBlock) {
  Arena arena;
  void *first = arena.take(1000), *second = arena.take(1000), *third = arena.take(1000);
  arena.release(second);
  arena.release(first);
  EXPECT_GT(arena.take(3000), third);
  EXPECT_EQ(arena.take(2000), first);
}
#endif

}  // namespace
}  // namespace npu
