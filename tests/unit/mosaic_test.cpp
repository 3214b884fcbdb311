// SPDX-License-Identifier: LGPL-2.1-or-later
// Inputs that take the frame's proportions, and inputs that hold several windows.
#include "npu/select/mosaic.h"

#include "support/expect.h"
#include "support/pictures.h"

namespace npu {
namespace mosaic_test {

const InputSpec reshaping{.size = {640, 640}, .fit = Fit::letterbox, .reshape = true};

TEST(Reshape, KeepsTheLetterboxsScaleAndDropsItsBars) {
  const Placement wide = place(reshaping, {{0, 0, 1920, 1080}});
  EXPECT_EQ(wide.input, (Size{640, 384}));
  EXPECT_EQ(wide.content, (Rect{0, 12, 640, 360}));
  EXPECT_EQ(place(reshaping, {{0, 0, 300, 400}}).input, (Size{480, 640}));
  EXPECT_EQ(place(reshaping, {{0, 0, 8192, 2}}).input, (Size{640, 32}));
  EXPECT_EQ(place(reshaping, {{0, 0, 100, 330}, 7}).input, (Size{320, 640}));
}

TEST(Mosaic, HoldsEveryWindowAtItsZoomInATileOfItsOwn) {
  const Box frame{0, 0, 1920, 1080};
  const Placement scan = place(reshaping, {frame});
  const std::vector<Size> sizes = mosaic_sizes(reshaping, scan.input);
  std::mt19937 random(1);
  std::uniform_real_distribution<float> unit(0, 1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Window> windows(1 + trial % 5);
    for (Window& window : windows) {
      window = {Box::around({1920 * unit(random), 1080 * unit(random)}, 60 + 300 * unit(random),
                            60 + 300 * unit(random)),
                0.3F + 0.7F * unit(random)};
    }
    const std::optional<Mosaic> mosaic = Mosaic::pack(windows, scan, sizes);
    ASSERT_TRUE(mosaic);
    for (const Window& window : windows) {
      const Box wanted = window.box.intersection(frame);
      EXPECT_TRUE(std::ranges::any_of(mosaic->tiles, [&](const Mosaic::Tile& tile) {
        const Box shown = wanted.intersection(tile.window.box);
        // Sides are rounded down to even numbers of the input's pixels.
        const float rounding = 2 * 3 / window.zoom;
        return std::abs(tile.to_frame().xx * window.zoom - 3) < 0.1 &&
               shown.width >= wanted.width - rounding && shown.height >= wanted.height - rounding;
      }));
    }
    for (const Mosaic::Tile& tile : mosaic->tiles) {
      EXPECT_EQ(tile.place.intersection(Rect::of(mosaic->size)), tile.place);
      for (const Mosaic::Tile& other : mosaic->tiles)
        EXPECT_TRUE(&other == &tile || other.place.intersection(tile.place).empty());
    }
  }
  EXPECT_FALSE(Mosaic::pack({{frame}}, scan, sizes));
}

TEST(Mosaic, ShowsInEachTileWhatItsTransformSays) {
  Picture frame({640, 360});
  frame.waves();
  const Placement scan = place(reshaping, {Box::of(frame.image.size())});
  const auto mosaic = Mosaic::pack({{{20, 30, 80, 60}}, {{500, 200, 140, 160}, 0.6F}}, scan,
                                   mosaic_sizes(reshaping, scan.input));
  ASSERT_TRUE(mosaic);
  const Picture input(mosaic->size);
  ImageResizer resizer;
  mosaic->draw({frame.image}, {}, resizer, input.image);
  for (const Mosaic::Tile& tile : mosaic->tiles) {
    const Affine to_frame = Affine::translation(tile.place.x, tile.place.y).then(tile.to_frame());
    EXPECT_LE(worst_error(frame.image, {to_frame}, input.image.crop(tile.place)), 1);
  }
}

}  // namespace mosaic_test
}  // namespace npu
