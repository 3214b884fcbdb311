// SPDX-License-Identifier: LGPL-2.1-or-later
#include "check/rig.h"
#include "gst/npu/npu.h"

namespace npu {
namespace api_test {

const GstVideoInfo small = video({64, 32});

TEST(Api, GivesTheRawTensorsOfEachInference) {
  Rig rig("npuinfer model=colour.onnx", small);
  const Buffer frame = rig.run(frame_of(small, {{{0, 0, 64, 32}, green}}));
  const GstNpuInference* inference = gst_npu_buffer_get_inference(frame.get(), 0);
  EXPECT_EQ(gst_npu_buffer_get_inference(frame.get(), 1), nullptr);
  GstNpuTensor tensor;
  ASSERT_TRUE(gst_npu_inference_get_output(inference, 0, &tensor));
  EXPECT_STREQ(tensor.name, "embedding");
  EXPECT_EQ(Shape(tensor.shape, tensor.shape + tensor.rank), (Shape{1, 3}));
  EXPECT_NEAR(static_cast<const float*>(tensor.data)[1], 127.5, 2);
  EXPECT_FALSE(gst_npu_inference_get_output(inference, 1, &tensor));
  float x = 16, y = 24;
  gst_npu_inference_to_frame(inference, &x, &y);
  EXPECT_EQ(std::pair(x, y), std::pair(32.F, 32.F));
}

gboolean decode_greenness(const GstNpuInference* inference, GstNpuDecoding* decoding, gpointer) {
  gsize count = 0;
  g_autofree gfloat* colour = gst_npu_inference_read_output(inference, 0, &count);
  if (count != 3) return FALSE;
  gst_npu_decoding_add_object(decoding, "lawn", colour[1] / 255, 0, 8, 16, 16);
  gst_npu_decoding_add_object(decoding, "lawn", 0.2F, 1, 8, 16, 16);
  gst_npu_decoding_set_values(decoding, colour, count);
  return TRUE;
}

TEST(Api, AnApplicationsOwnDecoderIsUsedLikeAnyOther) {
  ASSERT_TRUE(gst_npu_register_decoder("greenness", decode_greenness, nullptr));
  EXPECT_FALSE(gst_npu_register_decoder("ssd", decode_greenness, nullptr));
  Rig rig("npuinfer model=colour.onnx ! npupostproc decoder=greenness threshold=0.1", small);
  const Results results = results_on(rig.run(frame_of(small, {{{0, 0, 64, 32}, green}})));
  ASSERT_EQ(results.objects.size(), 1U);
  EXPECT_EQ(results.objects[0].label, "lawn");
  EXPECT_EQ(results.objects[0].box.pixels_in(results.frame), (Rect{0, 0, 32, 32}));
  EXPECT_EQ(std::get<std::vector<float>>(results.attributes.at(0).value).size(), 3U);

  const Launch wrong(
      "videotestsrc ! npuinfer model=squares.onnx ! npupostproc decoder=greenness ! fakesink");
  EXPECT_THAT(wrong.play_to_end(), testing::HasSubstr("the greenness decoder expects"));
}

}  // namespace api_test
}  // namespace npu
