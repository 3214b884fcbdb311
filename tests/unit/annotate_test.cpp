// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/draw/annotate.h"

#include "support/expect.h"
#include "support/pictures.h"

namespace npu {
namespace {

/// Renders every text as a solid block.
class BlockLetters : public TextRenderer {
 public:
  const AlphaMask& render(const std::string& /*text*/, int /*height*/) override { return block_; }
  void end_picture() override {}

 private:
  AlphaMask block_{{60, 12}, std::vector<uint8_t>(size_t{60} * 12, 255)};
};

TEST(Annotate, CaptionsDoNotCoverEachOther) {
  const auto ink_of = [](int faces) {
    Picture picture({320, 240});
    Results results{.frame = {320, 240}};
    for (int i = 0; i < faces; ++i)
      results.add({.label = "face", .box = Box::of(Rect{100 + 4 * i, 100 + 2 * i, 40, 40})});
    BlockLetters letters;
    annotate(Canvas(picture.image), results, {}, &letters);
    const Plane& luma = picture.image.luma;
    return std::count_if(luma.data, luma.row(240), [](uint8_t level) { return level < 60; });
  };
  EXPECT_EQ(ink_of(1), 60 * 12);
  EXPECT_EQ(ink_of(4), 4 * 60 * 12);
}

}  // namespace
}  // namespace npu
