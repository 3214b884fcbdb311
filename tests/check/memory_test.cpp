// SPDX-License-Identifier: LGPL-2.1-or-later
// Frames and layers that reach a back end by descriptor. The Kernel tests need scripts/test-kernel.
#include <gst/allocators/allocators.h>
#include <sys/stat.h>

#include <set>

#include "check/harness.h"
#include "npu/tensor/reader.h"
#include "support/pictures.h"

namespace npu {
namespace memory_test {

/// It takes 640x360 NV12 and gives it back.
const std::string device =
    "npuinfer name=infer model=echo-camera.onnx backend=scripted device=descriptors=1";
/// Limited-range BT.601, as the vivid camera spells it.
const std::string camera_caps =
    " ! video/x-raw,format=NV12,width=640,height=360,colorimetry=2:4:7:1 ! ";

int64_t inode_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? static_cast<int64_t>(status.st_ino) : -1;
}

struct Forced {
  explicit Forced(const char* kind) { g_setenv("GST_NPU_MEMORY", kind, TRUE); }
  ~Forced() { g_unsetenv("GST_NPU_MEMORY"); }
};

/// Plays `source` into the device, and checks that each frame, or its layer, reached it uncopied.
/// Returns the first row of luma that the device read last.
std::vector<float> expect_zero_copy(const std::string& source, bool dmabuf,
                                    Size frame = {640, 360}) {
  TestPipeline launch(source + "npupyramid name=pyramid ! " + device +
                      " ! fakevideosink name=sink sync=false");
  std::mutex lock;
  std::map<GstClockTime, int64_t> sent;
  launch.on_frames("source", "src", [&](Buffer& buffer) {
    GstMemory* memory = gst_buffer_peek_memory(buffer.get(), 0);
    EXPECT_EQ(gst_is_dmabuf_memory(memory) != FALSE, dmabuf);
    const std::scoped_lock held(lock);
    sent[GST_BUFFER_PTS(buffer.get())] =
        gst_is_fd_memory(memory) ? inode_of(gst_fd_memory_get_fd(memory)) : -1;
  });
  std::vector<float> read;
  std::map<int64_t, std::set<const uint8_t*>> mappings;
  launch.on_frames("sink", "sink", [&](Buffer& buffer) {
    const std::vector<Tensor> outputs = Meta<Inferences>::find(buffer.get())->runs.at(0).outputs;
    const auto layered = map_layered_frame(buffer.get(), video(frame));
    const Image& input = frame.width == 640 ? layered->frame : layered->layers.at(0).image;
    const int64_t inode = *reinterpret_cast<int64_t*>(outputs.at(1).data);
    const std::scoped_lock held(lock);
    EXPECT_EQ(inode_of(layered->frame.luma.descriptor), sent.at(GST_BUFFER_PTS(buffer.get())));
    EXPECT_EQ(inode, inode_of(input.luma.descriptor));
    mappings[inode].insert(input.luma.data);

    read = TensorReader(outputs[0]).values();
    std::vector<uint8_t> pixels = bytes_of(input.luma);
    std::ranges::copy(bytes_of(input.chroma), std::back_inserter(pixels));
    EXPECT_TRUE(std::ranges::equal(read, pixels));
  });
  EXPECT_EQ(launch.play_to_end(), "EOS");
  EXPECT_EQ(launch.count("infer", "zero-copy"), 16U);
  EXPECT_EQ(launch.count("infer", "copies") + launch.count("pyramid", "copies"), 0U);
  EXPECT_LT(mappings.size(), 16U) << "buffers were not used again";
  for (const auto& [inode, addresses] : mappings) EXPECT_EQ(addresses.size(), 1U);
  read.resize(640);
  return read;
}

/// Colour bars get darker from left to right.
void expect_bars(const std::vector<float>& row) {
  EXPECT_GT(row[40], 170);
  for (size_t x = 40; x + 100 < row.size(); x += 100) EXPECT_GT(row[x], row[x + 100] + 5);
}

const std::string test_source = "videotestsrc name=source num-buffers=16";
const std::string larger_source =
    test_source + " ! video/x-raw,format=NV12,width=1280,height=720,colorimetry=bt601 ! ";

TEST(Memory, ASourceFillsOurPoolAndTheBackEndReadsItsDescriptors) {
  const Forced memfd("memfd");
  expect_bars(expect_zero_copy(test_source + camera_caps, false));
  expect_bars(expect_zero_copy(larger_source, false, {1280, 720}));
}

TEST(Memory, ThePoolHasTheBackEndsAlignmentAndRoomForWhatIsHeld) {
  const GstVideoInfo info = video({650, 360});
  Harness harness("npupyramid ! " + device + "/alignment=256 requests=3 ! " + embed, info);
  gst_harness_add_propose_allocation_meta(harness.get(), GST_VIDEO_META_API_TYPE, nullptr);
  const Caps caps(gst_video_info_to_caps(&info));
  const Query query(gst_query_new_allocation(caps.get(), TRUE));
  ASSERT_TRUE(gst_pad_peer_query(harness.get()->srcpad, query.get()));
  GstBufferPool* offered = nullptr;
  guint size = 0, least = 0;
  gst_query_parse_nth_allocation_pool(query.get(), 0, &offered, &size, &least, nullptr);
  const ObjectRef<GstBufferPool> pool(offered);
  EXPECT_GE(least, (3U + 2) + (1 + 2));
  EXPECT_FALSE(gst_query_find_allocation_meta(query.get(), GST_VIDEO_CROP_META_API_TYPE, nullptr));

  GstStructure* config = gst_buffer_pool_get_config(offered);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  ASSERT_TRUE(gst_buffer_pool_set_config(offered, config) &&
              gst_buffer_pool_set_active(offered, TRUE));
  GstBuffer* buffer = nullptr;
  ASSERT_EQ(gst_buffer_pool_acquire_buffer(offered, &buffer, nullptr), GST_FLOW_OK);
  EXPECT_EQ(gst_buffer_get_video_meta(Buffer(buffer).get())->stride[0] % 256, 0);
  gst_buffer_pool_set_active(offered, FALSE);
}

TEST(Memory, RowsAreNotPaddedForASinkThatReadsNoVideoMeta) {
  TestPipeline launch(
      test_source +
      " ! video/x-raw,format=RGB,width=100,height=60 ! videoconvert ! video/x-raw,format=NV12 ! " +
      recognise + " ! fakesink name=sink");
  launch.on_frames("sink", "sink",
                   [](Buffer& buffer) { EXPECT_EQ(gst_buffer_get_size(buffer.get()), 9000U); });
  EXPECT_EQ(launch.play_to_end(), "EOS");
}

TEST(Memory, AConverterAfterADecoderFillsOurPool) {
  TestPipeline launch(
      "videotestsrc num-buffers=5 pattern=blue ! video/x-raw,format=I420,width=650,height=360 ! "
      "x264enc ! "
      "avdec_h264 ! videoconvert"
      " ! video/x-raw,format=NV12 ! " +
      recognise + " ! npuoverlay ! fakevideosink name=sink sync=false");
  int seen = 0;
  launch.on_frames("sink", "sink", [&](Buffer& buffer) {
    EXPECT_TRUE(gst_is_fd_memory(gst_buffer_peek_memory(buffer.get(), 0)));
    seen += colour_of(results_on(buffer).objects.at(0)) == 2 ? 1 : 0;
  });
  EXPECT_EQ(launch.play_to_end(), "EOS");
  EXPECT_EQ(seen, 5);
}

TEST(Memory, AFrameWithNoDescriptorIsCopiedAndCounted) {
  const GstVideoInfo info = video({640, 360});
  Harness harness(device, info);
  const Buffer out = harness.run(frame_of(info, {{{0, 0, 640, 360}, red}}));
  EXPECT_EQ(TensorReader(Meta<Inferences>::find(out.get())->runs.at(0).outputs.at(0))(0, 9, 9), 81);
  EXPECT_EQ(harness.count("infer", "copies"), 1U);
}

TEST(Memory, OnnxRuntimeReadsALayerOfItsOwnSizeInPlace) {
  const GstVideoInfo info = video({1280, 720});
  Harness harness("npupyramid ! npuinfer name=infer model=echo-nv12.onnx", info);
  const Buffer out = harness.run(frame_of(info, {{{0, 0, 640, 720}, red}}));
  const Tensor echo = Meta<Inferences>::find(out.get())->runs.at(0).outputs.at(0);
  EXPECT_EQ(TensorReader(echo)(0, 9, 158), 81);
  EXPECT_EQ(TensorReader(echo)(0, 9, 162), 16);
  EXPECT_EQ(TensorReader(echo)(0, 250, 1), 240);
  EXPECT_EQ(harness.count("infer", "zero-copy"), 1U);
}

TEST(Kernel, ACamerasOwnBuffersReachTheBackEnd) {
  expect_bars(
      expect_zero_copy("v4l2src name=source num-buffers=16 io-mode=dmabuf" + camera_caps, true));
}

TEST(Kernel, ACamerasBuffersStayMappedBetweenFramesAndAreNotDrawnOn) {
  TestPipeline launch(
      "v4l2src num-buffers=8 io-mode=dmabuf" + camera_caps +
      "npupyramid name=pyramid layers=base ! npuoverlay blur=face ! fakevideosink name=sink");
  std::vector<bool> mapped, drawn_on;
  std::set<int64_t> cameras;
  launch.on_frames("pyramid", "src", [&](Buffer& buffer) {
    const int64_t inode =
        inode_of(gst_dmabuf_memory_get_fd(gst_buffer_peek_memory(buffer.get(), 0)));
    cameras.insert(inode);
    std::stringstream maps;
    maps << std::ifstream("/proc/self/maps").rdbuf();
    mapped.push_back(maps.str().find(fmt::format(" {} ", inode)) != std::string::npos);
  });
  launch.on_frames("sink", "sink", [&](Buffer& buffer) {
    GstMemory* memory = gst_buffer_peek_memory(buffer.get(), 0);
    drawn_on.push_back(gst_is_fd_memory(memory) &&
                       cameras.contains(inode_of(gst_fd_memory_get_fd(memory))));
  });
  ASSERT_EQ(launch.play_to_end(), "EOS");
  EXPECT_EQ(mapped, std::vector(8, true));
  EXPECT_EQ(drawn_on, std::vector(8, false));
}

class KernelMemory : public testing::TestWithParam<const char*> {};

TEST_P(KernelMemory, TakesTheCamerasFramesToTheBackEnd) {
  const Forced kind(GetParam());
  expect_bars(expect_zero_copy(
      "v4l2src name=source num-buffers=16 io-mode=dmabuf-import" + camera_caps, true));
}

TEST_P(KernelMemory, TakesALayerToTheBackEnd) {
  const Forced kind(GetParam());
  expect_bars(expect_zero_copy(larger_source, true, {1280, 720}));
}

INSTANTIATE_TEST_SUITE_P(Kernel, KernelMemory, testing::Values("dma-heap", "udmabuf", "drm"));

}  // namespace memory_test
}  // namespace npu
