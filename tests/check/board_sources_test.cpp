// SPDX-License-Identifier: LGPL-2.1-or-later
// Sources that behave as mppvideodec and libcamerasrc do, according to their source code.
#include <gst/allocators/allocators.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check/harness.h"
#include "support/pictures.h"

namespace npu {
namespace board_sources_test {

const GstVideoInfo frame_info = video({320, 240});
const std::vector<Patch> one_face{{{40, 40, 80, 80}, red}};

std::vector<uint8_t> luma_of(GstBuffer* buffer) {
  return bytes_of(MappedFrame(buffer, frame_info, GST_MAP_READ).image().luma);
}

TEST(BoardSources, TheOverlayLeavesADecodersOwnFrameAsItWas) {
  const int descriptor = memfd_create("reference frame", 0);
  ASSERT_EQ(ftruncate(descriptor, static_cast<off_t>(frame_info.size)), 0);
  const ObjectRef<GstAllocator> allocator(gst_dmabuf_allocator_new());
  const auto frame_in_it = [&] {
    Buffer buffer(gst_buffer_new());
    gst_buffer_append_memory(buffer.get(), gst_dmabuf_allocator_alloc(
                                               allocator.get(), dup(descriptor), frame_info.size));
    return buffer;
  };
  paint(frame_in_it().get(), frame_info, one_face);
  const std::vector<uint8_t> decoded = luma_of(frame_in_it().get());

  Harness harness("npupyramid ! " + detect + " ! npuoverlay", frame_info);
  const Buffer drawn = harness.run(frame_in_it());
  EXPECT_NE(luma_of(drawn.get()), decoded);
  EXPECT_EQ(results_on(drawn).objects.size(), 1U);
  EXPECT_EQ(luma_of(frame_in_it().get()), decoded);
  close(descriptor);
}

TEST(BoardSources, FramesOfAPoolThatWasNeverConfiguredAreCopied) {
  Harness harness("npupyramid name=pyramid ! " + scripted("delay=1", "requests=2"), frame_info);
  Buffer frame = frame_of(frame_info, one_face);
  frame->pool = gst_buffer_pool_new();
  // A pool frees a returned buffer with this flag. One that never started would keep any other.
  GST_BUFFER_FLAG_SET(frame.get(), GST_BUFFER_FLAG_TAG_MEMORY);
  harness.run(std::move(frame));
  EXPECT_EQ(harness.count("pyramid", "copies"), 1U);
}

TEST(BoardSources, CompressedFramesAreRefused) {
  const auto ending = [](const std::string& field) {
    return TestPipeline(
               "videotestsrc num-buffers=1 ! video/x-raw,format=NV12 ! capssetter "
               "caps=video/x-raw," +
               field + " ! npupyramid ! fakesink")
        .play_to_end();
  };
  EXPECT_THAT(ending("arm-afbc=1"), HasSubstr("compressed (AFBC"));
  EXPECT_EQ(ending("arm-afbc=0"), "EOS");
}

TEST(BoardSources, PaddedFramesAreWelcomeOnlyIfNothingWillReadThemAsDense) {
  const auto welcomes_padding = [](const std::string& sink) {
    const TestPipeline pipeline(
        "videotestsrc num-buffers=1 ! video/x-raw,format=NV12 ! npupyramid name=first ! " + detect +
        " ! queue ! " + sink);
    EXPECT_TRUE(pipeline.go(GST_STATE_PAUSED));
    EXPECT_EQ(pipeline.play_to_end(), "EOS");
    const ObjectRef<GstPad> pad(
        gst_element_get_static_pad(pipeline.element("first").get(), "sink"));
    gst_pad_send_event(pad.get(), gst_event_new_flush_start());
    gst_pad_send_event(pad.get(), gst_event_new_flush_stop(FALSE));
    g_autoptr(GstQuery) query =
        gst_query_new_allocation(Caps(gst_pad_get_current_caps(pad.get())).get(), TRUE);
    gst_pad_query(pad.get(), query);
    return gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr) != FALSE;
  };
  EXPECT_TRUE(welcomes_padding("fakesink"));
  EXPECT_FALSE(welcomes_padding("fakesink signal-handoffs=true"));
  EXPECT_FALSE(welcomes_padding("filesink location=/dev/null"));
}

}  // namespace board_sources_test
}  // namespace npu
