// SPDX-License-Identifier: LGPL-2.1-or-later
#include <unistd.h>

#include "npu/image/memory.h"
#include "npu/tensor/input_spec.h"
#include "npu/tensor/reader.h"
#include "support/expect.h"

namespace npu {
namespace {

TEST(Tensor, EveryHalfSurvivesTheRoundTrip) {
  for (uint32_t half = 0; half < 0x10000; ++half) {
    const float value = half_to_float(half);
    if (std::isnan(value)) continue;
    ASSERT_EQ(float_to_half(value), half);
  }
  EXPECT_EQ(half_to_float(0x3C00), 1);
  EXPECT_EQ(float_to_half(2049), float_to_half(2048));
  EXPECT_EQ(float_to_half(2051), float_to_half(2052));
  EXPECT_EQ(half_to_float(float_to_half(1e6F)), INFINITY);
}

TEST(Tensor, IsReadInPlaceThroughPaddingAndQuantisation) {
  const Tensor tensor =
      Tensor::allocate({"t", DataType::int8, {2, 2, 3}, {16, 8, 1}, {{0.5F, 2}, {1}, 1}});
  for (int i = 0; i < 32; ++i) tensor.data[i] = static_cast<uint8_t>(i - 16);
  EXPECT_THAT(TensorReader(tensor.item(1, 2)).values(), ElementsAre(-0.5F, 0, 0.5F, 14, 16, 18));
  EXPECT_EQ(TensorReader(tensor.dense_copy()).values(), TensorReader(tensor).values());
}

TEST(Input, OpenDimensionsComeFromTheCardOrAreAskedFor) {
  const std::vector open{TensorInfo::dense("x", DataType::float32, {-1, 3, -1, -1})};
  InputSpec input{.size = {320, 0}};
  EXPECT_THAT(error_of([&] { resolve_input(input, open, 4); }),
              HasSubstr("height open. Set input.width and input.height"));
  input.size.height = 240;
  EXPECT_THAT(resolve_input(input, open, 4), ElementsAre(Shape{4, 3, 240, 320}));
}

TEST(Input, LayoutIsReadFromTheShape) {
  InputSpec input;
  resolve_input(input, std::vector{TensorInfo::dense("x", DataType::uint8, {1, 96, 128, 3})}, 4);
  EXPECT_EQ(input.layout, Layout::nhwc);
  EXPECT_EQ(input.size, (Size{128, 96}));
}

TEST(Input, ACardThatContradictsItsModelIsRefused) {
  const std::vector fixed{TensorInfo::dense("x", DataType::float32, {1, 3, 96, 128})};
  const auto fault = [&](InputSpec input) {
    return error_of([&] { resolve_input(input, fixed, 1); });
  };
  EXPECT_THAT(fault({.size = {640, 0}}), AllOf(HasSubstr("640"), HasSubstr("1x3x96x128")));
  EXPECT_THAT(fault({.format = PixelFormat::gray}),
              AllOf(HasSubstr("gray"), HasSubstr("1x3x96x128")));
}

TEST(Memory, DiscardsWholePagesAndNoByteOutside) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  std::vector<uint8_t> bytes(5 * page, 1);
  discard_pages(std::span(bytes).first(page - 1));
  EXPECT_EQ(std::ranges::count(bytes, 0), 0);
  const auto inner = std::span(bytes).subspan(page / 2, 4 * page - 1);
  discard_pages(inner);
  EXPECT_EQ(std::ranges::count(inner, 0), 3 * page);
  EXPECT_EQ(std::ranges::count(bytes, 0), 3 * page);
}

}  // namespace
}  // namespace npu
