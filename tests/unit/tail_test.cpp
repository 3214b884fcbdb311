// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/tail.h"

#include "npu/tensor/reader.h"
#include "support/expect.h"
#include "support/pictures.h"

namespace npu {
namespace tail_test {

/// Transposes a 2x3 head, and adds a constant to each of its columns.
Tail example() {
  return {
      .arrays = {{{2, 3}, "head0"}, {{2}, "", "", {10, 20}}, {{3, 2}, "", "result"}},
      .steps = {{Tail::Operation::add, {3, 2}, {{2, 0, {2, 1}}, {0, 0, {1, 3}}, {1, 0, {0, 1}}}}}};
}

Tail saved_and_read(const std::string& text) {
  return Tail::read(TempFolder().write("tail.json", text));
}

TEST(Tail, ComputesFromQuantisedOutputsUnderTheCompilersNames) {
  Tensor head = Tensor::allocate(TensorInfo::dense("head0_Conv", DataType::uint8, {1, 2, 3, 1}));
  head.info.quantisation = {{0.5F}, {2}};
  std::ranges::copy(std::array{2, 4, 6, 8, 10, 12}, head.data);
  const std::vector<Tensor> outputs = saved_and_read(example().text()).run({head});
  ASSERT_EQ(outputs.size(), 1U);
  EXPECT_EQ(outputs[0].info.name, "result");
  EXPECT_THAT(real_values(outputs[0]), ElementsAre(10, 23, 11, 24, 12, 25));

  head.info.name = "head01";
  EXPECT_THAT(error_of([&] { example().run({head}); }), HasSubstr("from one compile"));
}

TEST(Tail, AFileWhoseStepLeavesItsArraysIsRefused) {
  for (const int64_t offset : {-1, 1}) {
    Tail tail = example();
    tail.steps[0].views[0].offset = offset;
    EXPECT_THAT(error_of([&] { saved_and_read(tail.text()); }), HasSubstr("tail.json"));
  }
  EXPECT_THAT(error_of([] { saved_and_read(R"({"version": 2})"); }), HasSubstr("version"));
}

}  // namespace tail_test
}  // namespace npu
