// SPDX-License-Identifier: LGPL-2.1-or-later
// The forms of output that no model at hand has.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "npu/decode/decoder.h"
#include "npu/decode/registry.h"
#include "npu/preprocess/row_writer.h"
#include "support/expect.h"

namespace npu {
namespace {

Tensor tensor_of(const Shape& shape, const std::vector<float>& values = {}) {
  const Tensor tensor = Tensor::allocate(TensorInfo::dense("t", DataType::float32, shape));
  std::ranges::copy(values, reinterpret_cast<float*>(tensor.data));
  return tensor;
}

Decoded decode_family(const DecoderSpec& spec, const std::vector<Tensor>& tensors) {
  return require_decoder(spec.type).decode({spec, {96, 64}, tensors});
}

std::tuple<std::string, Rect> summary(const Object& object) {
  return {object.label, pixels_centred_in(object.box, {96, 64})};
}

TEST(Reaching, FindsWhatAPlainSearchDoesInEveryTypeAndLayout) {
  std::mt19937 random(1);
  for (const DataType type :
       {DataType::float32, DataType::float16, DataType::uint8, DataType::int8, DataType::int16}) {
    for (const Shape& stored :
         {Shape{2, 301, 2}, {2, 301, 4}, {2, 301, 85}, {2, 5, 400}, {2, 301, 1}}) {
      const Shape shape{2, stored[1] - 1, std::max<int64_t>(1, stored[2] - stored[2] / 4)};
      Tensor tensor = Tensor::allocate(TensorInfo::padded("t", type, shape, stored));
      if (type != DataType::float32 && type != DataType::float16)
        tensor.info.quantisation = {{0.01F, 0.02F}, {20, 3}, 2};
      for (size_t at = 0; at < tensor.info.bytes(); at += element_bytes(type)) {
        const uint32_t element =
            encode_element(static_cast<float>(random() % 1100) / 1000 - 0.1F, tensor.info, 0);
        std::memcpy(tensor.data + at, &element, element_bytes(type));
      }
      const auto plain = *TensorReader::shaped(
          tensor, {2, static_cast<int>(shape[1]), static_cast<int>(shape[2])});
      for (const TensorReader& reader : {plain, plain.transposed(), plain.channels_first()}) {
        const int plane = reader.shape()[0] - 1, first = reader.shape()[2] > 1 ? 1 : 0;
        std::set<std::pair<int, int>> expected, found;
        for (int i = 0; i < reader.shape()[1] * reader.shape()[2]; ++i) {
          const auto [row, column] = std::div(i, reader.shape()[2]);
          if (column >= first && reader(plane, row, column) >= 0.97F) expected.emplace(row, column);
        }
        for (const auto& cell : reader.cells_at_least(0.97F, plane, {}, {first}))
          found.emplace(cell.row, cell.column);
        EXPECT_EQ(found, expected) << data_type_names.of(type) << ' ' << to_string(stored);
      }
    }
  }
}

TEST(Reaching, EveryInstructionSetFindsTheSame) {
  constexpr std::array<float, 4> bars{1, 9, 1, 9};
  for (const Kernels* kernels : supported_kernels()) {
    for (int place = 0; place < 303; ++place) {
      std::vector<float> values(303, 0.5F);
      values[place] = place % 3 == 0 ? NAN : 2;
      values[302] = 1;
      std::vector<int32_t> found(303), expected{302};
      if (place < 302 && (place % 2 == 0 || place % 3 == 0)) expected = {place, 302};
      found.resize(kernels->find_at_least(values.data(), 303, bars.data(), found.data()));
      EXPECT_EQ(found, expected) << kernels->name;
    }
  }
}

TEST(Ssd, ReadsCaffesDetectionOutput) {
  const Decoded decoded = decode_family(
      {.type = "ssd", .labels = {"cat", "dog"}},
      {tensor_of({1, 1, 3, 7},
                 {0, 2, 0.9, 0.25, 0.5, 0.5, 1, 0, 1, 0.1, 0, 0, 1, 1, -1, 1, 1, 0, 0, 1, 1})});
  ASSERT_EQ(decoded.objects.size(), 1U);
  EXPECT_EQ(summary(decoded.objects[0]), std::tuple("dog", Rect{24, 32, 24, 32}));
}

TEST(Ssd, ReadsTensorFlowsListsUpToTheirCount) {
  const Decoded decoded = decode_family(
      {.type = "ssd", .corners = Corners::yxyx},
      {tensor_of({1, 2}, {0.9, 0.8}), tensor_of({1, 2, 4}, {0.5, 0.25, 1, 0.5, 0, 0, 1, 1}),
       tensor_of({1}, {1}), tensor_of({1, 2}, {17, 3})});
  ASSERT_EQ(decoded.objects.size(), 1U);
  EXPECT_EQ(summary(decoded.objects[0]), std::tuple("17", Rect{24, 32, 24, 32}));
}

TEST(Ssd, TakesLogitsThroughASoftmaxOrASigmoid) {
  const std::vector tensors{tensor_of({1, 2, 3}, {0, -9, std::log(3.F), 5, -1, -1}),
                            tensor_of({1, 2, 4})};
  DecoderSpec spec{.type = "ssd", .anchors = {{.grid = {2, 1}, .sizes = {{20, 10}}}}};
  for (const Activation activation : {Activation::softmax, Activation::sigmoid}) {
    spec.activation = activation;
    const Decoded decoded = decode_family(spec, tensors);
    ASSERT_EQ(decoded.objects.size(), 1U);
    EXPECT_NEAR(decoded.objects[0].score, 0.75, 1e-3);
    EXPECT_EQ(summary(decoded.objects[0]), std::tuple("1", Rect{14, 27, 20, 10}));
  }
}

TEST(Rcnn, PutsASmallMaskOverItsBox) {
  std::vector<float> left_half(16);
  for (int i = 0; i < 16; ++i) left_half[i] = i % 4 < 2 ? 1 : 0;
  const Decoded decoded =
      decode_family({.type = "rcnn"}, {tensor_of({1, 4}, {40, 8, 80, 48}), tensor_of({1}, {3}),
                                       tensor_of({1}, {0.9}), tensor_of({1, 1, 4, 4}, left_half)});
  const std::vector<uint8_t> row = rasterise(decoded.objects.at(0).mask.value(), {0, 28, 96, 1});
  EXPECT_EQ(std::ranges::find(row, 1) - row.begin(), 40);
  EXPECT_EQ(std::ranges::count(row, 1), 20);
  EXPECT_TRUE(decode_family({.type = "rcnn"}, {tensor_of({0, 4}), tensor_of({0}), tensor_of({0})})
                  .objects.empty());
}

TEST(Segmentation, ReadsALabelMapAndChannelsLast) {
  const Tensor labels = Tensor::allocate(TensorInfo::dense("t", DataType::int64, {1, 2, 3}));
  reinterpret_cast<int64_t*>(labels.data)[4] = 4;
  const Tensor logits = tensor_of({1, 2, 3, 5});
  reinterpret_cast<float*>(logits.data)[4 * 5 + 4] = 0.1F;
  for (const Tensor& tensor : {labels, logits}) {
    const Decoded decoded = decode_family({.type = "segmentation"}, {tensor});
    EXPECT_THAT(*std::get<Segmentation>(decoded.attribute.value()).grid.cells,
                testing::ElementsAre(0, 0, 0, 0, 4, 0));
  }
}

TEST(Table, ReadsMmDeploysTwoListsAndAnEmptyTable) {
  const Decoded decoded = decode_family(
      {.type = "table"},
      {tensor_of({1, 2}, {7, 3}), tensor_of({1, 2, 5}, {24, 32, 48, 64, 0.9, 0, 0, 9, 9, 0.1})});
  ASSERT_EQ(decoded.objects.size(), 1U);
  EXPECT_EQ(summary(decoded.objects[0]), std::tuple("7", Rect{24, 32, 24, 32}));
  EXPECT_TRUE(
      decode_family({.type = "table"}, {tensor_of({0, 6}), tensor_of({1})}).objects.empty());
}

TEST(Detr, ReadsOneTableOrTwoAndLeavesOutNoObject) {
  const Tensor boxes = tensor_of({1, 2, 4}, {0.375, 0.75, 0.25, 0.5, 0.5, 0.5, 1, 1});
  const std::vector<std::pair<std::optional<Activation>, std::vector<Tensor>>> forms{
      {std::nullopt, {tensor_of({1, 2, 6}, {0.375, 0.75, 0.25, 0.5, 0, 0.75})}},
      {std::nullopt, {tensor_of({1, 2, 2}, {-9, std::log(3.F), -9, -9}), boxes}},
      {Activation::softmax, {tensor_of({1, 2, 3}, {-9, std::log(3.F), 0, 0, 0, 9}), boxes}}};
  for (const auto& [activation, tensors] : forms) {
    const Decoded decoded = decode_family({.type = "detr", .activation = activation}, tensors);
    ASSERT_EQ(decoded.objects.size(), 1U);
    EXPECT_NEAR(decoded.objects[0].score, 0.75, 1e-3);
    EXPECT_EQ(summary(decoded.objects[0]), std::tuple("1", Rect{24, 32, 24, 32}));
  }
}

TEST(NanoDet, PlusMeasuresFromTheCornerOfACell) {
  const Tensor table = tensor_of({1, 96 + 24 + 6 + 2, 2 + 32});
  // The cell at stride 16 in the second row and the third column.
  float* row = reinterpret_cast<float*>(table.data) + (96 + 6 + 2) * ptrdiff_t{34};
  row[1] = 0.9;
  for (const int step : {1, 8 + 0, 16 + 2, 24 + 3}) row[2 + step] = 30;
  EXPECT_EQ(summary(decode_family({.type = "nanodet"}, {table}).objects.at(0)),
            std::tuple("1", Rect{16, 16, 48, 48}));
}

TEST(MoveNet, MultiposeGivesPeopleWithTheirKeypoints) {
  std::vector<float> values(56);
  std::ranges::copy(std::array{0.75F, 0.25F, 0.6F}, values.begin());
  std::ranges::copy(std::array{0.5F, 0.25F, 1.F, 0.5F, 0.8F}, values.begin() + 51);
  const Decoded decoded =
      decode_family({.type = "movenet-multipose"}, {tensor_of({1, 6, 56}, values)});
  ASSERT_EQ(decoded.objects.size(), 1U);
  const Object& person = decoded.objects[0];
  EXPECT_EQ(summary(person), std::tuple("person", Rect{24, 32, 24, 32}));
  EXPECT_EQ(std::tuple(person.landmarks[0].x, person.landmarks[0].y, person.landmark_scores[0]),
            std::tuple(24, 48, 0.6F));
}

TEST(Ctc, DropsRepeatsAndBlanksWhereverTheBlankIs) {
  const auto read = [](const DecoderSpec& spec, int classes, const std::vector<int>& best) {
    const Tensor table = tensor_of({1, std::ssize(best), classes});
    for (int i = 0; const int kind : best)
      reinterpret_cast<float*>(table.data)[i++ * classes + kind] = 1;
    return std::get<Text>(decode_family(spec, {table}).attribute.value()).text;
  };
  EXPECT_EQ(read({.type = "ctc", .labels = {"a", "b"}}, 4, {1, 1, 0, 1, 3, 2, 0, 3}), "aa b");
  EXPECT_EQ(read({.type = "ctc", .labels = {"a", "b", "-"}}, 3, {0, 0, 2, 0, 1, 2, 2}), "aab");
  EXPECT_EQ(
      read({.type = "ctc", .labels = {"a", "b"}, .blank = Blank::last}, 3, {2, 1, 0, 0, 2, 2}),
      "ba");
  EXPECT_THAT(error_of([&] { read({.type = "ctc", .labels = {"a"}}, 9, {1, 2, 3, 4}); }),
              testing::HasSubstr("9 classes"));
}

TEST(Decoders, AnswerOrRefuseAnyTensors) {
  std::mt19937 random(2);
  constexpr std::array sides{0, 1, 1, 1, 2, 3, 4, 6, 7, 8, 12, 64, 85, 126, 252};
  constexpr std::array<float, 7> values{0, 1, -1, 0.7, 1e30, NAN, INFINITY};
  int answers = 0;
  for (int round = 0; round < 300; ++round) {
    std::vector<Tensor> tensors(1 + random() % 3);
    for (Tensor& tensor : tensors) {
      Shape shape(1 + random() % 3);
      for (int64_t& side : shape)
        side = sides[random() % (&side == &shape.back() ? sides.size() : 12)];
      tensor = tensor_of(shape);
      for (int i = 0; i < tensor.info.elements(); ++i)
        reinterpret_cast<float*>(tensor.data)[i] = values[random() % (4 + round % 4)];
    }
    for (const char* type : {"classification", "regression",   "landmarks", "heatmaps", "ssd",
                             "yolov3",         "yolov5",       "yolox",     "yolov8",   "scrfd",
                             "rcnn",           "segmentation", "flow",      "table",    "detr",
                             "nanodet",        "retinaface",   "blazeface", "db",       "ctc"}) {
      try {
        const Decoded decoded =
            decode_family({.type = type, .stage = static_cast<RcnnStage>(round % 4)}, tensors);
        for (const Object& object : decoded.objects)
          EXPECT_TRUE(object.box.finite() && std::isfinite(object.score)) << type;
        ++answers;
      } catch (const Error& error) {
        EXPECT_NE(error.what(), std::string());
      }
    }
  }
  EXPECT_GT(answers, 200);
}

}  // namespace
}  // namespace npu
