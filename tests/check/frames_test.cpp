// SPDX-License-Identifier: LGPL-2.1-or-later
// Frames of every shape and memory layout give the results that a plain one does.
#include "check/harness.h"
#include "npu/preprocess/pyramid.h"
#include "npu/publish/json_lines.h"
#include "npu/tensor/reader.h"
#include "support/pictures.h"

namespace npu {
namespace frames_test {

const std::vector<Patch> two_faces{{{200, 100, 300, 300}, red}, {{1100, 700, 380, 380}, blue}};

std::string line_of(const Buffer& buffer) {
  return result_line({}, results_on(buffer), {.embeddings = true});
}

/// 1080p with a stride of 2304, chroma after 1088 rows, and 0xFF in all the padding.
Buffer padded_frame(bool two_memories) {
  const std::array<gsize, 4> offsets{0, 2304 * 1088};
  const std::array<gint, 4> strides{2304, 2304};
  const gsize chroma_bytes = 2304 * 544;
  Buffer buffer(
      gst_buffer_new_allocate(nullptr, offsets[1] + (two_memories ? 0 : chroma_bytes), nullptr));
  if (two_memories)
    gst_buffer_append_memory(buffer.get(), gst_allocator_alloc(nullptr, chroma_bytes, nullptr));
  gst_buffer_memset(buffer.get(), 0, 0xFF, offsets[1] + chroma_bytes);
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_NV12,
                                 1920, 1080, 2, const_cast<gsize*>(offsets.data()),
                                 const_cast<gint*>(strides.data()));
  paint(buffer.get(), video({1920, 1080}), two_faces);
  EXPECT_EQ(gst_buffer_n_memory(buffer.get()), two_memories ? 2U : 1U);
  return buffer;
}

TEST(Frames, AwkwardSizesGetTheScalarReferencesLayers) {
  std::mt19937 random(1);
  for (const Size size : {Size{510, 300}, {1366, 768}, {641, 481}, {2, 2}}) {
    const GstVideoInfo info = video(size);
    Picture picture(size);
    picture.noise(random);
    const Buffer out =
        Harness("npupyramid layers=base ! " + detect, info).run(frame_of(info, picture.image));
    const std::vector<Layer> made = Meta<Layers>::find(out.get())->layers;
    const std::vector<Layer> expected =
        Pyramid(size, plan_layers(size, LayerRequests::parse("base")), 1, scalar_kernels())
            .build(picture.image);
    ASSERT_EQ(made.size(), expected.size());
    for (size_t i = 0; i < made.size(); ++i)
      EXPECT_TRUE(same_pixels(made[i].image, expected[i].image));
  }
}

TEST(Frames, PaddingAndSeparatePlanesChangeNothing) {
  const GstVideoInfo info = video({1920, 1080});
  const std::string line = recognise + " ! npuoverlay";
  const Buffer packed = Harness(line, info).run(frame_of(info, two_faces));
  ASSERT_EQ(results_on(packed).objects.size(), 2U);
  for (const char* front : {"", "tee name=t t. ! queue ! fakesink async=false t. ! queue ! "}) {
    for (const bool two_memories : {false, true}) {
      const Buffer out = Harness(front + line, info).run(padded_frame(two_memories));
      EXPECT_EQ(line_of(out), line_of(packed));
      EXPECT_TRUE(same_pixels(map_layered_frame(out.get(), info)->frame,
                              map_layered_frame(packed.get(), info)->frame));
    }
  }
}

TEST(Frames, CropMetaIsAsGoodAsARealCrop) {
  const GstVideoInfo info = video({1920, 1080});
  for (const char* crop : {"left=100 top=60 right=200", "left=101 top=61 bottom=7"}) {
    std::vector<std::string> lines;
    for (const bool by_meta : {false, true}) {
      Harness harness(fmt::format("videocrop {} ! {}", crop, recognise), info);
      if (by_meta) {
        gst_harness_add_propose_allocation_meta(harness.get(), GST_VIDEO_META_API_TYPE, nullptr);
        gst_harness_add_propose_allocation_meta(harness.get(), GST_VIDEO_CROP_META_API_TYPE,
                                                nullptr);
        gst_harness_push_upstream_event(harness.get(), gst_event_new_reconfigure());
      }
      const Buffer out = harness.run(frame_of(info, two_faces));
      EXPECT_EQ(gst_buffer_get_video_crop_meta(out.get()) != nullptr, by_meta);
      EXPECT_TRUE(near(results_on(out).objects.at(0).box, {100, 40, 300, 300}, 7));
      lines.push_back(line_of(out));
    }
    EXPECT_EQ(lines[0], lines[1]);
  }
}

TEST(Frames, BoxesAtALetterboxBarAreKeptAndClipped) {
  for (const char* model : {"squares.onnx", "squares-corner.onnx"}) {
    for (const Size size : {Size{256, 145}, {145, 256}, {384, 217}, {217, 384}}) {
      const Rect corner{(size.width - 50) & ~1, (size.height - 50) & ~1, 99, 99};
      const GstVideoInfo info = video(size);
      Harness harness(fmt::format("npuinfer model={} ! npupostproc", model), info);
      const Results results =
          results_on(harness.run(frame_of(info, {{{0, 0, 60, 48}, red}, {corner, green}})));
      ASSERT_EQ(results.objects.size(), 2U);
      EXPECT_TRUE(near(results.objects[0].box, {0, 0, 60, 48}, 1));
      EXPECT_TRUE(near(results.objects[1].box, Box::of(corner.intersection(Rect::of(size))), 1));
    }
  }
}

TEST(Frames, ABoxThatReachesIntoTheBarIsClippedToTheFrame) {
  // Red bars make the rectangle and both bars one object, which is taller than the frame.
  const TempFolder folder;
  const std::string card = folder.write(
      "red-bars.yaml",
      "file: squares.onnx\ninput: {fit: letterbox, pad: [255, 0, 0]}\ndecoder: {type: retinaface}");
  const GstVideoInfo info = video({256, 255});
  Harness harness("npuinfer model=" + card + " ! npupostproc", info);
  const Results results = results_on(harness.run(frame_of(info, {{{0, 200, 256, 56}, red}})));
  EXPECT_TRUE(near(results.objects.at(0).box, {0, 200, 256, 55}, 0.01F));
}

TEST(Frames, ColourBarsGiveOneTensorUnderEveryColorimetry) {
  const std::array<Pixel, 7> bars{
      {{255, 255, 255}, {255, 255, 0}, {0, 255, 255}, green, {255, 0, 255}, red, blue}};
  // The bars are encoded here, from GStreamer's constants; videoconvert's sums are 2 levels out.
  const auto tensor_of = [&](const char* colorimetry, const std::string& model) {
    GstVideoInfo info = video({448, 336});
    gst_video_colorimetry_from_string(&info.colorimetry, colorimetry);
    double kr = 0, kb = 0;
    gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &kr, &kb);
    std::array<gint, 4> offset{}, scale{};
    gst_video_color_range_offsets(info.colorimetry.range, info.finfo, offset.data(), scale.data());
    Picture picture({448, 336});
    picture.paint([&](double x, double, int channel) {
      const auto [r, g, b] = bars[static_cast<int>(x / 64)];
      const double y = kr * r + (1 - kr - kb) * g + kb * b;
      const std::array yuv{y, (b - y) / (2 - 2 * kb), (r - y) / (2 - 2 * kr)};
      return offset[channel] + scale[channel] * yuv[channel] / 255;
    });
    const Buffer out = Harness("npuinfer model=" + model, info).run(frame_of(info, picture.image));
    return Meta<Inferences>::find(out.get())->runs.at(0).outputs.at(0);
  };
  // Limited and full range, of BT.601 and BT.709.
  for (const char* colorimetry : {"2:4:0:0", "1:4:0:0", "2:3:0:0", "1:3:0:0"}) {
    const Tensor rgb = tensor_of(colorimetry, "echo-rgb.onnx");
    const Tensor bgr = tensor_of(colorimetry, "echo-bgr.onnx");
    for (int bar = 0; bar < 7; ++bar) {
      for (int plane = 0; plane < 3; ++plane) {
        EXPECT_NEAR(TensorReader(rgb)(plane, 24, 9 * bar + 4), bars[bar][plane], 2) << colorimetry;
        EXPECT_NEAR(TensorReader(bgr)(2 - plane, 24, 9 * bar + 4), bars[bar][plane], 2)
            << colorimetry;
      }
    }
  }
}

TEST(Frames, ABufferSmallerThanItsCapsIsAnError) {
  Harness harness(detect, video({640, 480}));
  EXPECT_EQ(harness.push(frame_of(video({320, 240}))), GST_FLOW_ERROR);
  EXPECT_THAT(harness.messages(GST_MESSAGE_ERROR),
              ElementsAre(AllOf(HasSubstr("115200"), HasSubstr("640x480"))));
}

}  // namespace frames_test
}  // namespace npu
