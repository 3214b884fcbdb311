// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/decoder.h"

#include "npu/decode/registry.h"
#include "npu/postprocess/merge.h"
#include "support/expect.h"

namespace npu {
namespace {

Tensor zeros(Shape shape) {
  return Tensor::allocate(TensorInfo::dense("t", DataType::float32, std::move(shape)));
}

float& at(const Tensor& tensor, int index) { return reinterpret_cast<float*>(tensor.data)[index]; }

Decoded decode(const DecoderSpec& spec, const std::vector<Tensor>& tensors) {
  return require_decoder(spec.type).decode({spec, {96, 64}, tensors});
}

TEST(RetinaFace, DecodesPriorBoxesAndSuppressesOverlaps) {
  // 96x64 has grids of 12x8, 6x4 and 3x2. This is the larger prior of column 2, row 1 at stride 16.
  const int row = 192 + (1 * 6 + 2) * 2 + 1;
  const std::vector tensors{zeros({1, 252, 10}), zeros({1, 252, 2}), zeros({1, 252, 4})};
  at(tensors[1], row * 2 + 1) = 0.9F;
  at(tensors[2], row * 4) = 1;
  at(tensors[2], row * 4 + 3) = 5 * std::log(0.5F);
  at(tensors[0], row * 10 + 9) = -1;
  at(tensors[1], (row + 2) * 2 + 1) = 0.8F;

  const Decoded decoded = decode({.type = "retinaface"}, tensors);
  ASSERT_EQ(decoded.objects.size(), 1U);
  EXPECT_TRUE(near(decoded.objects[0].box, Box::around({52.8F, 24}, 128, 64), 0.01F));
  EXPECT_FLOAT_EQ(decoded.objects[0].landmarks.at(4).y, 24 - 12.8F);
  EXPECT_EQ(decode({.type = "retinaface", .nms_threshold = 0.9F}, tensors).objects.size(), 2U);
  EXPECT_THAT(decode({.type = "retinaface", .threshold = 0.95F}, tensors).objects, IsEmpty());
}

TEST(RetinaFace, DecodesMapsPerStride) {
  std::vector<Tensor> tensors;
  for (const int stride : {32, 16, 8}) {
    for (const int channels : {4, 8, 20})
      tensors.push_back(zeros({1, channels, 64 / stride, 96 / stride}));
  }
  // The second, smaller anchor of column 2, row 1 at stride 16.
  const int cell = 1 * 6 + 2;
  at(tensors[3], 3 * 24 + cell) = 0.9F;
  at(tensors[4], 4 * 24 + cell) = 0.25F;
  at(tensors[5], 11 * 24 + cell) = 0.5F;

  const Decoded decoded = decode({.type = "retinaface"}, tensors);
  ASSERT_EQ(decoded.objects.size(), 1U);
  EXPECT_TRUE(near(decoded.objects[0].box, Box::around({40 + 16, 24}, 64, 64), 0.01F));
  EXPECT_FLOAT_EQ(decoded.objects[0].landmarks.at(0).y, 24 + 32);
}

TEST(YuNet, DecodesCells) {
  std::vector<Tensor> tensors;
  for (const int cells : {96, 24, 6}) {
    for (const int columns : {1, 1, 4, 10}) tensors.push_back(zeros({1, cells, columns}));
  }
  const int cell = 1 * 6 + 2;
  at(tensors[4], cell) = 0.64F;
  at(tensors[5], cell) = 1;
  at(tensors[6], cell * 4) = 0.5F;
  at(tensors[6], cell * 4 + 2) = std::log(2.F);

  const Decoded decoded = decode({.type = "yunet"}, tensors);
  ASSERT_EQ(decoded.objects.size(), 1U);
  EXPECT_FLOAT_EQ(decoded.objects[0].score, 0.8F);
  EXPECT_TRUE(near(decoded.objects[0].box, Box::around({40, 16}, 32, 16), 0.01F));
}

TEST(Decoder, TheWrongOneNamesWhatItExpectedAndWhatItGot) {
  EXPECT_THAT(error_of([] { decode({.type = "retinaface"}, {zeros({1, 128})}); }),
              AllOf(HasSubstr("1x252x4"), HasSubstr("1x128")));
  EXPECT_THAT(error_of([] { decode({.type = "embedding"}, {zeros({1, 252, 4})}); }),
              AllOf(HasSubstr("one vector"), HasSubstr("1x252x4")));
}

TEST(Decoder, TooFewLabelsAreNamed) {
  const DecoderSpec spec{.labels = {"cat", "dog"}};
  EXPECT_THAT(error_of([&] { DecoderInput{spec, {}, {}}.label(2, ""); }),
              HasSubstr("only 2 labels"));
}

TEST(Merge, AnObjectThatATileCutThroughYieldsToTheWholeOne) {
  const Box left{0, 0, 600, 400}, right{400, 0, 600, 400};
  const auto face = [](Box box, float score) {
    return Object{.label = "face", .score = score, .box = box};
  };
  const std::vector<Object> merged = merge_views({{face({580, 50, 20, 80}, 0.99F), 0, left},
                                                  {face({580, 50, 80, 80}, 0.9F), 1, right},
                                                  {face({450, 200, 50, 50}, 0.8F), 0, left},
                                                  {face({451, 200, 50, 50}, 0.7F), 1, right},
                                                  {face({0, 0, 50, 50}, 0.6F), 0, left}},
                                                 {1000, 400}, 0.4F);
  const auto scored = [](float score) { return testing::Field(&Object::score, score); };
  EXPECT_THAT(merged, ElementsAre(scored(0.9F), scored(0.8F), scored(0.6F)));
}

}  // namespace
}  // namespace npu
