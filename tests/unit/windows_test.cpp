// SPDX-License-Identifier: LGPL-2.1-or-later
// Inputs that take the frame's proportions, and the windows that are cut from them.
#include "npu/detect/windows.h"

#include "npu/preprocess/resizer.h"
#include "support/expect.h"
#include "support/pictures.h"

namespace npu {
namespace windows_test {

const InputSpec reshaping{.size = {640, 640}, .fit = Fit::letterbox, .reshape = true};

TEST(Reshape, KeepsTheLetterboxsScaleAndDropsItsBars) {
  const Placement wide = place(reshaping, {{0, 0, 1920, 1080}});
  EXPECT_EQ(wide.input, (Size{640, 384}));
  EXPECT_EQ(wide.content, (Rect{0, 12, 640, 360}));
  EXPECT_EQ(place(reshaping, {{0, 0, 300, 400}}).input, (Size{480, 640}));
  EXPECT_EQ(place(reshaping, {{0, 0, 8192, 2}}).input, (Size{640, 32}));
  EXPECT_EQ(place(reshaping, {{0, 0, 100, 330}, 7}).input, (Size{320, 640}));
}

TEST(Windows, HoldEveryBoxOnTheGridOfTheScan) {
  const ScanLayout layout(reshaping, {1920, 1080}, 1);
  const Affine to_scan = layout.scan().at(0).placement.to_frame.inverse();
  std::mt19937 random(1);
  std::uniform_real_distribution<float> unit(0, 1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Box> boxes(1 + trial % 2);
    for (Box& box : boxes) {
      box = Box::around({1920 * unit(random), 1080 * unit(random)}, 10 + 200 * unit(random),
                        10 + 200 * unit(random));
    }
    const std::vector<Inference> windows = layout.windows_for(boxes).value();
    for (const Box& box : boxes) EXPECT_TRUE(layout.shows(windows, box));
    for (const Inference& window : windows) {
      const Affine within_scan = window.placement.to_frame.then(to_scan);
      EXPECT_NEAR(within_scan.xx, 1, 1e-9);
      EXPECT_NEAR(std::remainder(within_scan.x0, 32), 0, 1e-6);
      EXPECT_NEAR(std::remainder(within_scan.y0, 32), 0, 1e-6);
    }
  }
}

TEST(Windows, HaveTheVeryPixelsOfTheScanAndOfItsBars) {
  Picture frame({1000, 562});
  frame.waves();
  const ScanLayout layout(reshaping, frame.image.size(), 1);
  const Placement scan = layout.scan().at(0).placement;
  const Placement window =
      layout.windows_for(std::vector<Box>{{500, 500, 90, 62}}).value().at(0).placement;
  const Picture whole(scan.input), part(window.input);
  ImageResizer resizer;
  resizer.cut({frame.image}, scan, {}, whole.image);
  resizer.cut({frame.image}, window, {}, part.image);

  const Affine within_scan = window.to_frame.then(scan.to_frame.inverse());
  const auto left = std::lround(within_scan.x0), top = std::lround(within_scan.y0);
  ASSERT_EQ(top + window.input.height, scan.input.height);
  for (int y = 0; y < window.input.height; ++y) {
    for (int x = 0; x < window.input.width; ++x)
      ASSERT_NEAR(part.image.luma.row(y)[x], whole.image.luma.row(y + top)[x + left], 1);
  }
}

TEST(Windows, AreJoinedOnlyWhereThatSavesWorkAndGiveWayToAScan) {
  const ScanLayout layout(reshaping, {1920, 1080}, 1);
  const Box somebody{600, 300, 200, 200};
  EXPECT_EQ(layout.windows_for(std::vector<Box>{somebody, {650, 320, 200, 200}})->size(), 1U);
  EXPECT_EQ(layout.windows_for(std::vector<Box>{somebody, {1600, 800, 200, 200}})->size(), 2U);
  EXPECT_FALSE(layout.windows_for(std::vector<Box>{{0, 0, 1500, 900}}));
  EXPECT_FALSE(ScanLayout({.size = {640, 640}, .fit = Fit::letterbox}, {1920, 1080}, 1)
                   .windows_for(std::vector{somebody}));
}

TEST(Windows, APanoramaIsScannedInTilesAtAboutTheScaleOfAnOrdinaryFrame) {
  for (const auto& [frame, views] : {std::pair(Size{1920, 1080}, 1U),
                                     {{2560, 1080}, 1U},
                                     {{1080, 1920}, 1U},
                                     {{640, 180}, 1U},
                                     {{3840, 1080}, 3U},
                                     {{1080, 3840}, 3U},
                                     {{5760, 1080}, 4U}}) {
    const ScanLayout layout(reshaping, frame, 1);
    ASSERT_EQ(layout.scan().size(), views) << to_string(frame);
    EXPECT_LE(layout.scan()[0].placement.to_frame.xx, views == 1 ? 4 : 3.3) << to_string(frame);
  }
}

}  // namespace windows_test
}  // namespace npu
