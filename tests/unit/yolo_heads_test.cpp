// SPDX-License-Identifier: LGPL-2.1-or-later
// The feature maps that Rockchip's and D-Robotics' model zoos export.
#include <algorithm>

#include "npu/decode/registry.h"
#include "support/expect.h"

namespace npu {
namespace yolo_heads_test {

constexpr int side = 64, row = 3, column = 2;

/// A map with `usual` everywhere. At stride 8, the object's cell has `own` in its first channels.
Tensor map_of(Layout layout, int stride, int channels, float usual,
              const std::vector<float>& own = {}) {
  const int grid = side / stride;
  const Tensor map = Tensor::allocate(TensorInfo::dense(
      "map", DataType::float32,
      layout == Layout::nchw ? Shape{1, channels, grid, grid} : Shape{1, grid, grid, channels}));
  auto* values = reinterpret_cast<float*>(map.data);
  std::fill_n(values, map.info.elements(), usual);
  const int cell = row * grid + column;
  for (int i = 0; stride == 8 && i < std::ssize(own); ++i)
    values[layout == Layout::nchw ? i * grid * grid + cell : cell * channels + i] = own[i];
  return map;
}

/// Distances of 1, 2, 3 and 2 cells, with that many steps for each edge.
Tensor boxes_of(Layout layout, int stride, int steps) {
  if (steps == 1) return map_of(layout, stride, 4, 1, {1, 2, 3, 2});
  std::vector<float> own(4 * static_cast<size_t>(steps));
  for (int edge = 0; const int distance : {1, 2, 3, 2}) own[edge++ * steps + distance] = 30;
  return map_of(layout, stride, 4 * steps, 0, own);
}

Object expect_the_object(const DecoderSpec& spec, const std::vector<Tensor>& outputs) {
  const Decoded decoded = require_decoder(spec.type).decode({spec, {side, side}, outputs});
  EXPECT_EQ(decoded.objects.size(), 1U);
  const Object& object = decoded.objects.at(0);
  EXPECT_EQ(object.label, "1");
  EXPECT_NEAR(object.score, 0.9, 1e-3);
  EXPECT_EQ(pixels_centred_in(object.box, {side, side}), (Rect{12, 12, 32, 32}));
  return object;
}

void expect_a_mask_over_the_box(const Object& object) {
  EXPECT_EQ(std::ranges::count(rasterise(object.mask.value(), {12, 28, 32, 1}), 1), 32);
}

TEST(YoloHeads, RockchipsHaveProbabilitiesAndTheirSum) {
  for (const int steps : {16, 17, 1}) {
    for (const int classes : {2, 4, 32}) {
      SCOPED_TRACE(fmt::format("{} steps, {} classes", steps, classes));
      std::vector<Tensor> plain, with_masks;
      for (const int stride : {8, 16, 32}) {
        const std::array maps{boxes_of(Layout::nchw, stride, steps),
                              map_of(Layout::nchw, stride, classes, 0, {0, 0.9}),
                              map_of(Layout::nchw, stride, 1, 0, {0.9}),
                              map_of(Layout::nchw, stride, 32, -1, std::vector(32, 1.F))};
        plain.insert(plain.end(), maps.begin(), maps.end() - 1);
        with_masks.insert(with_masks.end(), maps.begin(), maps.end());
      }
      with_masks.push_back(map_of(Layout::nchw, 4, 32, 1));
      EXPECT_EQ(best_decoder(plain, {side, side})->name, "yolov8");
      expect_the_object({.type = "yolov8"}, plain);
      expect_a_mask_over_the_box(expect_the_object({.type = "yolov8"}, with_masks));
    }
  }
}

TEST(YoloHeads, DRoboticsHaveLogitsFirstAndChannelsLast) {
  for (const int steps : {16, 1}) {
    // With 8 classes, the map at stride 8 is a cube.
    for (const int classes : {2, 4, 8, 64}) {
      SCOPED_TRACE(fmt::format("{} steps, {} classes", steps, classes));
      std::vector<Tensor> outputs;
      for (const int stride : {8, 16, 32}) {
        outputs.insert(outputs.end(), {map_of(Layout::nhwc, stride, classes, -9, {-9, logit(0.9)}),
                                       boxes_of(Layout::nhwc, stride, steps),
                                       map_of(Layout::nhwc, stride, 32, -1, std::vector(32, 1.F))});
      }
      outputs.push_back(map_of(Layout::nhwc, 4, 32, 1));
      expect_a_mask_over_the_box(expect_the_object({.type = "yolov8"}, outputs));
    }
  }
}

TEST(YoloHeads, YoloxAndYolov5MapsGetASigmoidOnlyIfTheyLackOne) {
  for (const bool logits : {false, true}) {
    const auto stored = [&](float probability) {
      return logits ? logit(probability) : probability;
    };
    std::vector<Tensor> yolox, yolov5;
    DecoderSpec with_anchors{.type = "yolov5"};
    for (const int stride : {8, 16, 32}) {
      const float none = stored(0.0001), sure = stored(0.9999), score = stored(0.9);
      yolox.push_back(map_of(Layout::nchw, stride, 7, none,
                             {1.5, 0.5, std::log(4.F), std::log(4.F), sure, none, score}));
      yolov5.push_back(map_of(Layout::nchw, stride, 7, none,
                              {sure, stored(0.5), stored(0.5), stored(0.5), sure, none, score}));
      with_anchors.anchors.push_back({stride, {}, {{32, 32}}});
    }
    expect_the_object({.type = "yolox"}, yolox);
    expect_the_object(with_anchors, yolov5);
  }
}

TEST(YoloHeads, RetinaFacesMapsAreNotTakenForPlainDistances) {
  std::vector<Tensor> outputs;
  for (const int stride : {8, 16, 32}) {
    for (const int channels : {4, 8, 20})
      outputs.push_back(map_of(Layout::nchw, stride, channels, 0));
  }
  const DecoderSpec spec{.type = "yolov8"};
  EXPECT_THAT(error_of([&] { require_decoder(spec.type).decode({spec, {side, side}, outputs}); }),
              HasSubstr("the yolov8 decoder expects"));
}

TEST(YoloHeads, ATableTellsAStepThatCannotHoldScores) {
  const auto step_of = [](const std::vector<float>& centres) {
    const Tensor table =
        Tensor::allocate(TensorInfo::dense("table", DataType::float32, {1, 6, 84}));
    std::ranges::copy(centres, reinterpret_cast<float*>(table.data));
    return require_decoder("yolov8")
        .decode({{.type = "yolov8"}, {side, side}, {&table, 1}})
        .score_step;
  };
  EXPECT_NEAR(step_of({27.5, 12.5, 20}), 2.5, 1e-4);
  EXPECT_EQ(step_of({27.43, 12.61, 20.08}), 0);
}

}  // namespace yolo_heads_test
}  // namespace npu
