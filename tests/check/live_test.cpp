// SPDX-License-Identifier: LGPL-2.1-or-later
// Batches, skipping, sharing, swapping, faults, and tracking through the elements.
#include <malloc.h>

#include <thread>

#include "check/harness.h"
#include "npu/gallery/enrolment.h"
#include "support/footprint.h"
#include "support/pictures.h"

namespace npu {
namespace live_test {

using namespace std::chrono_literals;

const GstVideoInfo small = video({256, 128});
const std::string small_source =
    "videotestsrc name=source pattern=red {} ! "
    "video/x-raw,format=NV12,width=256,height=128,framerate=30/1 ! ";

std::string source(const std::string& properties) {
  return fmt::format(fmt::runtime(small_source), properties);
}

Buffer face_at(int x, Pixel colour = red) { return frame_of(small, {{{x, 40, 40, 40}, colour}}); }

TEST(Batches, SevenFramesAtFourAllComeOutInOrder) {
  Harness harness(
      "npuinfer name=infer model=squares.onnx batch-size=4 batch-timeout=60000 ! npupostproc",
      small);
  for (int frame = 0; frame < 7; ++frame) harness.push(face_at(10 * frame));
  const std::vector<Buffer> frames = harness.finish();
  ASSERT_EQ(frames.size(), 7U);
  for (int frame = 0; frame < 7; ++frame)
    EXPECT_NEAR(results_on(frames[frame]).objects.at(0).box.x, 10 * frame, 1);
  EXPECT_EQ(harness.count("infer", "batches"), 2U);
}

TEST(Batches, NoneOneOrAThousandFacesPassThroughOneRequest) {
  for (const char* model : {"colour.onnx batch-size=4", "colour-fixed-batch.onnx"}) {
    Harness harness(fmt::format("npuresizer ! npuinfer model={} requests=1 ! npupostproc", model),
                    small);
    for (const int faces : {0, 1, 1000, 0}) {
      Buffer frame = frame_of(small, {{{0, 0, 128, 128}, red}, {{128, 0, 128, 128}, blue}});
      for (int i = 0; i < faces; ++i)
        gst_buffer_add_video_region_of_interest_meta(frame.get(), "face", i % 3 == 0 ? 10 : 150,
                                                     i % 80, 30, 30);
      harness.push(std::move(frame));
    }
    std::vector<size_t> counts;
    for (const Buffer& frame : harness.finish()) {
      const Results results = results_on(frame);
      counts.push_back(results.objects.size());
      for (const Object& face : results.objects)
        ASSERT_EQ(colour_of(face), face.id % 3 == 0 ? 0 : 2);
    }
    EXPECT_THAT(counts, ElementsAre(0, 1, 1000, 0));
  }
}

TEST(Batches, FillFromSeveralCamerasOrAreReleasedByTheTimeout) {
  const std::string line =
      "npuinfer name=infer model=squares.onnx batch-size=2 batch-timeout=60000 ! npupostproc";
  Harness first(line, small), second(line, small);
  first.push(face_at(20));
  second.push(face_at(100));
  EXPECT_NEAR(results_on(first.pull()).objects.at(0).box.x, 20, 1);
  EXPECT_NEAR(results_on(second.pull()).objects.at(0).box.x, 100, 1);
  EXPECT_EQ(first.count("infer", "batches") + second.count("infer", "batches"), 1U);
  first.set("infer", "batch-timeout", "5");
  EXPECT_NEAR(results_on(first.run(face_at(60))).objects.at(0).box.x, 60, 1);
}

TEST(Sharing, OnePipelineGoesOnWhenAnotherFailsOrStops) {
  Harness steady(detect, small);
  const auto still_works = [&] { return results_on(steady.run(face_at(20))).objects.size() == 1; };
  EXPECT_THAT(
      TestPipeline(source("") + "npupyramid crop=wrong ! " + detect + " ! fakesink").play_to_end(),
      HasSubstr("wrong"));
  EXPECT_TRUE(still_works());
  {
    const TestPipeline other(source("") + detect + " ! fakesink");
    ASSERT_TRUE(other.go(GST_STATE_PLAYING));
    EXPECT_TRUE(still_works());
  }
  EXPECT_TRUE(still_works());
}

TEST(Sharing, FiveHundredRoundsLeaveMemoryThreadsAndDescriptorsFlat) {
  const auto rounds = [](int count) {
    for (int round = 0; round < count; ++round) {
      ASSERT_EQ(TestPipeline(source("num-buffers=2") + "npupyramid ! " + detect +
                             " ! nputracker ! npuresizer ! " + embed +
                             " ! npumatch ! npupublish location=/dev/null ! npuoverlay ! fakesink")
                    .play_to_end(),
                "EOS");
    }
  };
  const auto heap_in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  rounds(20);
  const size_t heap = heap_in_use();
  const ptrdiff_t threads = threads_held(), descriptors = descriptors_held();
  rounds(500);
  EXPECT_LE(heap_in_use(), heap + 500 * 40);
  // GLib keeps a few idle threads for a while.
  EXPECT_LE(threads_held(), threads + 2);
  EXPECT_EQ(descriptors_held(), descriptors);
}

TEST(Live, ACameraWithFourBuffersIsNeverLeftWithoutOne) {
  // With this latency the detector holds at most 8 frames, and the embedder 4, on any machine.
  Harness harness("npupyramid name=pyramid ! " +
                      scripted("delay=100", "leaky=true requests=1 latency=200") +
                      " ! npuresizer ! " + embed + " ! x264enc tune=zerolatency ! identity",
                  small, true);
  const ObjectRef<GstBufferPool> camera(gst_buffer_pool_new());
  GstStructure* config = gst_buffer_pool_get_config(camera.get());
  gst_buffer_pool_config_set_params(config, nullptr, small.size, 4, 4);
  gst_buffer_pool_set_config(camera.get(), config);
  gst_buffer_pool_set_active(camera.get(), TRUE);
  for (guint frame = 0; frame < 45; ++frame) {
    GstBufferPoolAcquireParams at_once{.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
    GstBuffer* buffer = nullptr;
    ASSERT_EQ(gst_buffer_pool_acquire_buffer(camera.get(), &buffer, &at_once), GST_FLOW_OK)
        << frame;
    paint(buffer, small, {{{20, 40, 40, 40}, red}});
    ASSERT_EQ(harness.push(Buffer(buffer)), GST_FLOW_OK);
    EXPECT_LE(frame + 1 - gst_harness_buffers_received(harness.get()), 12U) << "the delay grows";
  }
  EXPECT_EQ(harness.finish().size(), 45U);
  EXPECT_EQ(harness.count("pyramid", "copies"), 45U);
  EXPECT_GT(harness.count("detector", "late"), 15U);
  EXPECT_GT(harness.count("detector", "inferred"), 5U);
  EXPECT_EQ(harness.count("embedder", "inferences"), harness.count("detector", "inferred"));
  gst_buffer_pool_set_active(camera.get(), FALSE);
}

TEST(Live, LeakySkipsNothingOfAFileUnlessTheSinkIsBehind) {
  Harness harness(scripted("delay=5", "leaky=true"), small);
  for (int frame = 0; frame < 10; ++frame) harness.push(face_at(20));
  gst_harness_push_upstream_event(
      harness.get(),
      gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 1.5, 90 * GST_MSECOND, 300 * GST_MSECOND));
  for (int frame = 0; frame < 10; ++frame) harness.push(face_at(20));
  std::string inferred;
  for (const Buffer& frame : harness.finish()) inferred += results_on(frame).inferred() ? 'I' : '-';
  EXPECT_EQ(inferred, "IIIIIIIIII-----IIIII");
}

TEST(Live, AtAnIntervalOfFiveASkippedFrameCanBeToldFromAnEmptyOne) {
  Harness harness("npuinfer name=infer model=squares.onnx interval=5 ! npupostproc", small);
  for (int frame = 0; frame < 20; ++frame) harness.push(frame_of(small));
  std::string inferred;
  for (const Buffer& frame : harness.finish()) inferred += results_on(frame).inferred() ? 'I' : '-';
  EXPECT_EQ(inferred, "I----I----I----I----");
  EXPECT_EQ(harness.count("infer", "inferences"), 4U);
}

TEST(Live, SwappingTheModelLosesNoFrameAndABadOneIsOnlyAWarning) {
  for (const bool live : {false, true}) {
    Harness harness("npuinfer name=infer model=colour.onnx ! npupostproc", small, live);
    const auto model = [&] {
      return results_on(harness.run(face_at(20))).embeddings.at(0).model->card.name;
    };
    EXPECT_EQ(model(), "colour");
    harness.set("infer", "model", "other-colour.onnx");
    EXPECT_TRUE(eventually([&] { return model() == "other-colour"; }));
    harness.set("infer", "model", "absent.onnx");
    std::vector<std::string> warnings;
    EXPECT_TRUE(eventually([&] {
      return model() == "other-colour" &&
             !(warnings = harness.messages(GST_MESSAGE_WARNING)).empty();
    }));
    EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("Keeping"), HasSubstr("absent.onnx"))));
  }
}

TEST(Live, ARuntimeThatFailsOrHangsIsAnErrorAndCanStillBeStopped) {
  for (const auto& [detector, cause] :
       {std::pair(scripted("fail=5"), "reported fault 5"),
        {scripted("fail=1"), "reported fault 1"},
        {scripted("hang=5", "timeout=200"), "after 200 ms"},
        {scripted("hang=1", "load-timeout=300"), "not loaded after 300 ms"}}) {
    const TestPipeline launch(source("") + detector + " ! fakesink");
    EXPECT_THAT(launch.play_to_end(), HasSubstr(cause));
    EXPECT_TRUE(launch.go(GST_STATE_NULL));
  }
}

TEST(Live, TheCauseOfAFailureReachesTheBusBeforeTheSourcesOwnError) {
  const TestPipeline launch(source("") + scripted("fail=5") + " ! fakesink");
  const auto delay_the_cause = [](GstBus*, GstMessage* message, gpointer) {
    if (message->type == GST_MESSAGE_ERROR && !g_str_equal(GST_MESSAGE_SRC_NAME(message), "source"))
      std::this_thread::sleep_for(200ms);
    return GST_BUS_PASS;
  };
  const ObjectRef<GstBus> bus(gst_element_get_bus(launch.get()));
  gst_bus_set_sync_handler(bus.get(), delay_the_cause, nullptr, nullptr);
  EXPECT_THAT(launch.play_to_end(), HasSubstr("reported fault 5"));
}

TEST(Tracking, ANameAndABoxAreOnEveryFrameThoughFewAreInferred) {
  const TempFolder folder;
  enrol(*Gallery::open(folder / "g.db", Gallery::Access::create), "red",
        results_on(Harness(recognise, small).run(face_at(20))).objects.at(0).embeddings.at(0), "");
  const std::string zones =
      folder.write("zones.yaml", "zones: {right: [[128, 0], [256, 0], [256, 128], [128, 128]]}");
  Harness harness(
      "npuinfer model=squares.onnx interval=3 ! npupostproc ! nputracker ! npuzones config=" +
          zones + " ! npuresizer refresh-interval=30 ! " + embed +
          " ! npumatch gallery=" + folder / "g.db" + " ! npuoverlay",
      small);
  for (int frame = 0; frame < 90; ++frame) harness.push(face_at(2 * frame));
  const std::vector<Buffer> frames = harness.finish();
  for (int frame = 0; frame < 90; ++frame) {
    const Object face = results_on(frames.at(frame)).objects.at(0);
    EXPECT_EQ(face.track(), 1);
    EXPECT_EQ(face.predicted, frame % 3 != 0);
    EXPECT_EQ(face.identity.value_or(Identity()).name, "red");
    EXPECT_NEAR(face.box.x, 2 * frame, frame < 12 ? 4.5 : 1);
  }
  EXPECT_EQ(harness.count("embedder", "inferences"), 3U + 2);
  EXPECT_NEAR(results_on(frames[89]).objects[0].zones.at(0).seconds.value(), 1.1, 0.1);
  EXPECT_GT(map_layered_frame(frames[0].get(), small)->frame.luma.row(64)[128], 150);
}

TEST(Tracking, ACutOrAFlushEndsTheTracks) {
  Harness harness(detect + " ! nputracker", small);
  const Patch face{{100, 40, 40, 40}, red}, left{{0, 0, 90, 128}, {200, 200, 200}},
      right{{166, 0, 90, 128}, {200, 200, 200}};
  const auto track = [&](const Patch& wall) {
    return results_on(harness.run(frame_of(small, {face, wall}))).objects.at(0).track();
  };
  EXPECT_EQ(track(left), 1);
  EXPECT_EQ(track(left), 1);
  EXPECT_EQ(track(right), 2);
  harness.flush();
  EXPECT_EQ(track(right), 3);
}

TEST(Tracking, WithBlurNoFaceShowsBetweenInferences) {
  Harness harness(
      "npuinfer model=squares.onnx interval=4 ! npupostproc ! nputracker ! npuoverlay blur=face",
      small);
  // A face comes into view just after an inference, and jumps about.
  harness.push(frame_of(small));
  for (int frame = 1; frame < 12; ++frame)
    harness.push(frame_of(small, {{{frame * 70 % 200, 40, 40, 40}, red},
                                  {{frame * 70 % 200 + 20, 60, 2, 2}, {255, 255, 255}}}));
  const std::vector<Buffer> frames = harness.finish();
  ASSERT_EQ(frames.size(), 12U);
  for (const Buffer& frame : frames)
    EXPECT_LT(std::ranges::max(bytes_of(map_layered_frame(frame.get(), small)->frame.luma)), 230)
        << "the white spot shows";
}

}  // namespace live_test
}  // namespace npu
