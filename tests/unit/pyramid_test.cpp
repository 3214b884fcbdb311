// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/pyramid.h"

#include <map>

#include "support/expect.h"
#include "support/pictures.h"

namespace npu {
namespace {

std::map<int, Size> sizes_of(Size frame, const LayerRequests& requests) {
  std::map<int, Size> sizes;
  for (const LayerPlan& layer : plan_layers(frame, requests)) sizes[layer.index] = layer.size;
  return sizes;
}

void expect_same_as_scalar(const Image& frame, const LayerRequests& requests, int threads = 1) {
  const std::vector<LayerPlan> plan = plan_layers(frame.size(), requests);
  const std::vector<Layer> reference =
      Pyramid(frame.size(), plan, 1, scalar_kernels()).build(frame);
  for (const Kernels* kernels : supported_kernels()) {
    const std::vector<Layer> layers = Pyramid(frame.size(), plan, threads, *kernels).build(frame);
    ASSERT_EQ(layers.size(), reference.size());
    for (size_t i = 0; i < layers.size(); ++i) {
      ASSERT_TRUE(same_pixels(layers[i].image, reference[i].image))
          << kernels->name << ", layer " << layers[i].index << " of " << frame.size();
    }
  }
}

long worst_layer_error(const Image& frame, const LayerRequests& requests) {
  Pyramid pyramid(frame.size(), plan_layers(frame.size(), requests));
  std::map<int, Image> images{{0, frame}};
  const std::vector<Layer> layers = pyramid.build(frame);
  for (const Layer& layer : layers) images[layer.index] = layer.image;
  long worst = 0;
  for (const LayerPlan& layer : pyramid.plan()) {
    worst =
        std::max(worst, worst_error(images[layer.source], {layer.to_source}, images[layer.index]));
  }
  return worst;
}

TEST(Pyramid, BaseLayersHalveToEvenSizesUntilTooSmall) {
  const std::map<int, Size> expected{
      {4, {960, 540}}, {8, {480, 270}}, {12, {240, 134}}, {16, {120, 66}}, {20, {60, 32}}};
  EXPECT_EQ(sizes_of({1920, 1080}, LayerRequests::parse("base")), expected);
  EXPECT_EQ(sizes_of({200, 126}, LayerRequests::parse("base")),
            (std::map<int, Size>{{4, {100, 62}}}));
  EXPECT_THAT(sizes_of({2, 2}, LayerRequests::parse("all")), IsEmpty());
}

TEST(Pyramid, MakesOnlyWhatIsAskedForAndWhatThatNeeds) {
  using testing::Key;
  EXPECT_THAT(sizes_of({1920, 1080}, LayerRequests::parse("")), IsEmpty());
  EXPECT_THAT(sizes_of({1920, 1080}, LayerRequests::parse("9")),
              ElementsAre(Key(4), Key(8), Key(9)));

  LayerRequests requests;
  requests.add_for({.size = {640, 640}, .fit = Fit::letterbox}, false, {1920, 1080});
  EXPECT_THAT(sizes_of({1920, 1080}, requests), ElementsAre(Key(4)));
  requests.add_for({.size = {112, 112}}, true, {1920, 1080});
  EXPECT_EQ(sizes_of({1920, 1080}, requests).size(), 5U);
}

TEST(Pyramid, RefusesWhatIsNotALayer) {
  for (const char* text : {"30", "-1", "big", "8-4", "641x480", "4.5"}) {
    EXPECT_THAT(error_of([&] { LayerRequests::parse(text); }), HasSubstr(text));
  }
}

TEST(Pyramid, AwkwardSizesEqualTheScalarReference) {
  std::mt19937 random(1);
  for (const Size size : {Size{510, 300}, {1366, 768}, {641, 481}, {2, 2}}) {
    expect_same_as_scalar(Picture(size).noise(random).image, LayerRequests::parse("all"));
  }
}

TEST(Pyramid, EveryTargetGivesTheSameBytesForAnySizeStrideAndRegion) {
  std::mt19937 random(2);
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  for (int round = 0; round < 60; ++round) {
    const Size size{between(100, 500), between(70, 200)};
    LayerRequests requests = LayerRequests::parse("base,5-7");
    for (const int index : {1, 2, 3, between(24, 29)}) {
      const int x = between(0, 40), y = between(0, 20);
      requests.numbered.push_back({index, index < 24 ? between(1, 63) : 0,
                                   Rect{x, y, size.width - x - between(0, 3), size.height - y}});
    }
    requests.sized.push_back({2 * between(1, 300), 2 * between(1, 100)});
    Picture picture(size, between(0, 1) * between(1, 70));
    expect_same_as_scalar(picture.noise(random).image, requests);
  }
}

TEST(Pyramid, ThreadsChangeNoByte) {
  std::mt19937 random(3);
  expect_same_as_scalar(Picture({1922, 1085}).noise(random).image,
                        LayerRequests::parse("all,24,700x1200"), 5);
}

TEST(Pyramid, IsWithinTwoLevelsOfExactBilinearOnNoise) {
  std::mt19937 random(4);
  EXPECT_LE(worst_layer_error(Picture({641, 481}).noise(random).image,
                              LayerRequests::parse("all,24,300x200")),
            2);
}

TEST(Pyramid, IsWithinOneLevelOfExactBilinearOnSmoothPictures) {
  // tests/pipelines/test_ipu.py holds photographs to the same bound.
  EXPECT_LE(
      worst_layer_error(Picture({641, 481}).waves().image, LayerRequests::parse("all,24,300x200")),
      1);
}

TEST(Pyramid, LayersShowTheFrameWhereTheirGeometrySays) {
  Picture picture({800, 600});
  picture.paint([](double x, double y, int) { return (x + y) / 6; });
  LayerRequests requests = LayerRequests::parse("base,9,200x180");
  requests.numbered.push_back({5, 21, Rect{100, 40, 200, 160}});
  requests.numbered.push_back({26, 0, Rect{300, 200, 100, 100}});
  for (const Layer& layer :
       Pyramid({800, 600}, plan_layers({800, 600}, requests)).build(picture.image)) {
    const Point in_frame = layer.from_frame.inverse()(Point{21, 17});
    EXPECT_NEAR(interpolate(layer.image.luma, 21, 17), (in_frame.x + in_frame.y) / 6, 1)
        << layer.index;
    EXPECT_NEAR(interpolate(layer.image.chroma, 10.5, 8.5), (in_frame.x + in_frame.y) / 6, 1);
    for (const Plane& plane : {layer.image.luma, layer.image.chroma}) {
      EXPECT_EQ(plane.stride % 16, 0);
      EXPECT_EQ(reinterpret_cast<uintptr_t>(plane.data) % 16, 0U);
    }
  }
}

TEST(Pyramid, AllocatesNoPixelsOnceLayersComeBack) {
  const Picture picture({640, 480});
  Pyramid pyramid({640, 480}, plan_layers({640, 480}, LayerRequests::parse("all")));
  const std::vector<Layer> kept = pyramid.build(picture.image);
  for (int frame = 0; frame < 10; ++frame) pyramid.build(picture.image);
  EXPECT_EQ(pyramid.allocations(), 2 * kept.size());
}

}  // namespace
}  // namespace npu
