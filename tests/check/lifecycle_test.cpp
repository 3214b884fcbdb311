// SPDX-License-Identifier: LGPL-2.1-or-later
// Order, seeking, stopping, restarting and latency, with inferences in flight.
#include <gst/base/gstbasesink.h>

#include <atomic>
#include <random>
#include <thread>

#include "check/harness.h"
#include "npu/tensor/reader.h"

namespace npu {
namespace lifecycle_test {

using namespace std::chrono_literals;

const GstVideoInfo small = video({256, 128});
const std::string source = "videotestsrc name=source pattern=black ";
const std::string small_caps = " ! video/x-raw,format=NV12,width=256,height=128,framerate=30/1 ! ";

/// A face whose place gives away its frame's time.
Patch face_at(GstClockTime pts) {
  return {
      {2 * static_cast<int>(gst_util_uint64_scale_round(pts, 30, GST_SECOND) % 100), 40, 40, 40},
      red};
}

/// Paints the source's frames, and counts those that reach the sink with their own face, or
/// another's.
struct FrameChecker {
  std::atomic<int> right{0}, stale{0};

  void watch(const TestPipeline& launch) {
    launch.on_frames("source", "src", [](Buffer& buffer) {
      paint(buffer.get(), small, {face_at(GST_BUFFER_PTS(buffer.get()))});
    });
    launch.on_frames("sink", "sink", [this](Buffer& buffer) {
      const std::vector<Object> objects = results_on(buffer).objects;
      const Box expected = Box::of(face_at(GST_BUFFER_PTS(buffer.get())).rect);
      ++(objects.size() == 1 && near(objects[0].box, expected, 1) && colour_of(objects[0]) == 0
             ? right
             : stale);
    });
  }
};

/// What holds for every element that runs a model.
class ModelLifecycle : public testing::TestWithParam<std::string> {
 protected:
  /// The element as a detector that searches every frame, on the scripted stand-in for an NPU.
  static std::string detector(const std::string& script, const std::string& properties = "") {
    if (GetParam() == "npuinfer") return scripted(script, properties);
    return fmt::format(
        "npudetect name=detector model=squares.onnx scan-interval=1 backend=scripted device={} {}",
        script, properties);
  }
};

INSTANTIATE_TEST_SUITE_P(Elements, ModelLifecycle, testing::Values("npuinfer", "npudetect"),
                         [](const auto& element) { return element.param; });

TEST_P(ModelLifecycle, FramesAndEventsLeaveInTheOrderTheyCame) {
  Harness harness(detector("delay=5", "requests=4"), small);
  std::string order;
  const auto note = [](GstPad*, GstPadProbeInfo* info, gpointer text) {
    if (GST_IS_BUFFER(info->data)) *static_cast<std::string*>(text) += 'f';
    if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) == GST_EVENT_CUSTOM_DOWNSTREAM) {
      *static_cast<std::string*>(text) += 'E';
    }
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(harness.get()->sinkpad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note, &order,
                    nullptr);
  for (int frame = 0; frame < 12; ++frame) {
    harness.push(frame_of(small, {face_at(frame * GST_SECOND / 30)}));
    if (frame % 5 != 2) continue;
    gst_harness_push_event(harness.get(), gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                                                               gst_structure_new_empty("mark")));
  }
  const std::vector<Buffer> frames = harness.finish();
  EXPECT_EQ(order, "fffEfffffEffff");
  for (size_t i = 0; i < frames.size(); ++i) {
    EXPECT_NEAR(results_on(frames[i]).objects.at(0).box.x, 2.0 * static_cast<double>(i), 1);
  }
}

TEST(Lifecycle, TheStreamingThreadDoesNotWaitForTheModel) {
  Harness harness(scripted("hang=3"), small);
  EXPECT_EQ(harness.push(frame_of(small)), GST_FLOW_OK);
  EXPECT_EQ(harness.push(frame_of(small)), GST_FLOW_OK);
  EXPECT_EQ(gst_harness_buffers_received(harness.get()), 0U);
}

TEST_P(ModelLifecycle, AFlushEndsTheWaitForAHungRunAndDropsItsFrame) {
  Harness harness(detector("hang=3", "timeout=0 requests=1"), small);
  EXPECT_EQ(harness.push(frame_of(small)), GST_FLOW_OK);
  std::this_thread::sleep_for(100ms);
  harness.flush();
  EXPECT_THAT(harness.finish(), IsEmpty());
  EXPECT_THAT(harness.messages(GST_MESSAGE_ERROR), IsEmpty());
}

TEST_P(ModelLifecycle, SurvivesAHundredFlushingSeeksAndPauses) {
  FrameChecker checker;
  const TestPipeline launch(source + small_caps + detector("delay=15") + " ! npuresizer ! " +
                            embed + " ! fakesink name=sink");
  checker.watch(launch);
  // Each frame follows the one before, or else is the first of its seek.
  const Handle<GstElement, gst_object_unref> sink(
      gst_bin_get_by_name(GST_BIN(launch.get()), "sink"));
  launch.on_frames("sink", "sink",
                   [&checker, segment = &GST_BASE_SINK(sink.get())->segment,
                    start = GstClockTime{0}, due = GstClockTime{0}](Buffer& frame) mutable {
                     const GstClockTime pts = GST_BUFFER_PTS(frame.get());
                     const GstClockTime sought = segment->start;
                     if (std::exchange(start, sought) != sought) due = sought;
                     if (std::abs(GST_CLOCK_DIFF(due, pts)) > GST_MSECOND && pts != sought)
                       ++checker.stale;
                     due = pts + GST_SECOND / 30;
                   });
  ASSERT_TRUE(launch.go(GST_STATE_PLAYING));
  std::mt19937 random(1);
  for (int seek = 0; seek < 100; ++seek) {
    ASSERT_TRUE(gst_element_seek_simple(launch.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                        random() % 1000 * GST_SECOND / 10));
    std::this_thread::sleep_for(random() % 40 * 1ms);
    if (seek % 10 != 0) continue;
    ASSERT_TRUE(launch.go(GST_STATE_PAUSED));
    ASSERT_TRUE(launch.go(GST_STATE_PLAYING));
  }
  const int before = checker.right;
  EXPECT_TRUE(eventually([&] { return checker.right > before + 5; }));
  EXPECT_EQ(checker.stale, 0);
  EXPECT_THAT(launch.messages(GST_MESSAGE_ERROR), IsEmpty());
}

TEST_P(ModelLifecycle, SurvivesTwoHundredStopsAtRandomMoments) {
  FrameChecker checker;
  const TestPipeline launch(source + small_caps + detector("delay=8") + " ! npuresizer ! " + embed +
                            " ! fakesink name=sink");
  checker.watch(launch);
  std::mt19937 random(2);
  for (int stop = 0; stop < 200; ++stop) {
    ASSERT_NE(gst_element_set_state(launch.get(), GST_STATE_PLAYING), GST_STATE_CHANGE_FAILURE);
    // Some of the stops come while frames flow, however slow the machine is.
    const int before = checker.right;
    if (stop % 50 == 49) {
      ASSERT_TRUE(eventually([&] { return checker.right > before; }));
    }
    std::this_thread::sleep_for(random() % 25'000 * 1us);
    ASSERT_TRUE(launch.go(GST_STATE_READY));
    ASSERT_THAT(launch.messages(GST_MESSAGE_ERROR), IsEmpty());
  }
  EXPECT_EQ(checker.stale, 0);
}

TEST(Lifecycle, ASourceSurvivesSeeksAndPausesAlsoAfterItsEnd) {
  const TempFolder folder;
  std::atomic<GstClockTime> last{GST_CLOCK_TIME_NONE};
  const TestPipeline launch("npusrc uri=" + write_ball_video(folder / "a.mov", 30) + " ! " +
                            scripted("delay=2") + " ! fakesink name=sink");
  launch.on_frames("sink", "sink", [&](Buffer& frame) { last = frame->pts; });
  ASSERT_EQ(launch.play_to_end(), "EOS");
  std::mt19937 random(3);
  for (int seek = 0; seek < 30; ++seek) {
    const GstClockTime place = random() % 10 * GST_SECOND / 10;
    ASSERT_TRUE(launch.go(GST_STATE_PAUSED));
    ASSERT_TRUE(gst_element_seek_simple(launch.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, place));
    ASSERT_TRUE(launch.go(GST_STATE_PAUSED));
    EXPECT_EQ(last, place);
    ASSERT_TRUE(launch.go(GST_STATE_PLAYING));
    std::this_thread::sleep_for(random() % 10 * 1ms);
  }
  EXPECT_THAT(launch.messages(GST_MESSAGE_ERROR), IsEmpty());
}

TEST(Lifecycle, ASourceSurvivesStopsAtRandomMomentsAndThenPlaysWhole) {
  const TempFolder folder;
  ASSERT_EQ(TestPipeline("videotestsrc num-buffers=10 ! jpegenc ! multifilesink location=" +
                         folder / "%d.jpg")
                .play_to_end(),
            "EOS");
  std::atomic<int> frames{0};
  const TestPipeline launch("npusrc name=source ! " + scripted("delay=2") +
                            " ! fakesink name=sink");
  launch.on_frames("sink", "sink", [&](Buffer&) { ++frames; });
  std::mt19937 random(4);
  for (const std::string& uri : {write_ball_video(folder / "a.mov", 10), folder / ""}) {
    launch.set("source", "uri", uri);
    for (int stop = 0; stop < 40; ++stop) {
      ASSERT_NE(gst_element_set_state(launch.get(), GST_STATE_PLAYING), GST_STATE_CHANGE_FAILURE);
      std::this_thread::sleep_for(random() % 25'000 * 1us);
      ASSERT_TRUE(launch.go(GST_STATE_READY));
      ASSERT_THAT(launch.messages(GST_MESSAGE_ERROR), IsEmpty());
    }
    frames = 0;
    EXPECT_EQ(launch.play_to_end(), "EOS");
    EXPECT_EQ(frames, 10);
    ASSERT_TRUE(launch.go(GST_STATE_NULL));
  }
}

TEST_P(ModelLifecycle, CapsThatWaitedBehindAFrameSurviveAFlush) {
  Harness harness(detector("delay=200"), small);
  harness.push(frame_of(small));
  const GstVideoInfo larger = video({512, 256});
  harness.set_caps(larger);
  harness.flush();
  harness.push(frame_of(larger, {{{300, 100, 80, 80}, red}}));
  const Results results = results_on(harness.finish().back());
  EXPECT_EQ(results.frame, (Size{512, 256}));
  EXPECT_TRUE(near(results.objects.at(0).box, {300, 100, 80, 80}, 1));
}

TEST(Lifecycle, ASecondRunIsAsAFirstAndAKeptFrameOutlivesThePipeline) {
  const TempFolder folder;
  Buffer kept;
  {
    const TestPipeline launch(
        "videotestsrc name=source num-buffers=3 pattern=red ! capsfilter name=size ! npupyramid "
        "layers=base"
        " ! npuinfer name=infer model=echo-rgb.onnx ! npupublish name=publish ! fakesink "
        "name=sink");
    launch.on_frames("sink", "sink",
                     [&](Buffer& buffer) { kept.reset(gst_buffer_ref(buffer.get())); });
    for (const auto& [pattern, width] : {std::pair("red", "320"), {"blue", "640"}}) {
      launch.set("source", "pattern", pattern);
      launch.set("size", "caps", fmt::format("video/x-raw,width={},height=240", width));
      launch.set("publish", "location", folder / pattern);
      ASSERT_EQ(launch.play_to_end(), "EOS");
      EXPECT_EQ(launch.count("infer", "frames"), 3U);
      ASSERT_TRUE(launch.go(GST_STATE_NULL));
      std::string line;
      std::getline(std::ifstream(folder / pattern), line);
      EXPECT_THAT(line,
                  AllOf(HasSubstr("\"frame\":0,"), HasSubstr(fmt::format("\"width\":{}", width))));
    }
  }
  EXPECT_NEAR(
      map_layered_frame(kept.get(), video({640, 240}))->layers.at(0).image.luma.row(60)[160], 41,
      1);
  EXPECT_NEAR(TensorReader(Meta<Inferences>::find(kept.get())->runs.at(0).outputs.at(0))(2, 9, 9),
              255, 2);
}

TEST(Lifecycle, TheSizeMayChangeInMidStream) {
  Harness harness(recognise + " ! npuoverlay", small);
  const std::array sizes{Size{256, 128}, Size{1024, 768}, Size{301, 511}, Size{256, 128}};
  for (const Size size : sizes) {
    harness.set_caps(video(size));
    harness.push(frame_of(video(size), {{{64, 32, 96, 96}, green}}));
  }
  const std::vector<Buffer> frames = harness.finish();
  ASSERT_EQ(frames.size(), sizes.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    const Results results = results_on(frames[i]);
    EXPECT_EQ(results.frame, sizes[i]);
    EXPECT_TRUE(near(results.objects.at(0).box, {64, 32, 96, 96}, 2));
    EXPECT_EQ(colour_of(results.objects[0]), 1);
  }
}

TEST(Lifecycle, ALiveSinkThatSyncsAllowsForTheInference) {
  const TestPipeline launch(source + "is-live=true num-buffers=10" + small_caps +
                            scripted("delay=50", "requests=3") + " ! fakesink name=sink sync=true");
  ASSERT_EQ(launch.play_to_end(), "EOS");
  EXPECT_GE(gst_base_sink_get_latency(GST_BASE_SINK(launch.element("sink").get())),
            GST_SECOND / 30 + 50 * GST_MSECOND);
  EXPECT_EQ(launch.count("sink", "rendered"), 10U);
}

TEST_P(ModelLifecycle, TheLatencyQueryCountsTheModel) {
  Harness harness(detector("delay=50"), small, true);
  harness.run(frame_of(small));
  EXPECT_GE(gst_harness_query_latency(harness.get()), 50 * GST_MSECOND);
}

TEST_P(ModelLifecycle, OneSlowInferenceDoesNotDelayTheVideoForEver) {
  Harness harness(detector("slow=4"), small, true);
  const auto latency_after = [&](int frames) {
    for (int frame = 0; frame < frames; ++frame) harness.run(frame_of(small));
    return gst_harness_query_latency(harness.get());
  };
  EXPECT_GT(latency_after(100), 2 * GST_SECOND);
  EXPECT_LT(latency_after(250), 2 * GST_SECOND);
}

TEST_P(ModelLifecycle, AnUnlinkedOutputIsAnErrorEvenAfterTheSourceHasEnded) {
  const TestPipeline launch(source + "num-buffers=1" + small_caps + detector("delay=30"));
  EXPECT_THAT(launch.play_to_end(), HasSubstr("data stream error"));
}

}  // namespace lifecycle_test
}  // namespace npu
