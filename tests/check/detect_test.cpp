// SPDX-License-Identifier: LGPL-2.1-or-later
// npudetect and npumotion. The tiny detector's input is fixed, as on a chip.
#include "check/harness.h"

namespace npu {
namespace detect_test {

const GstVideoInfo wide = video({1024, 576}), panorama = video({1024, 288});
const std::string detector = "npupyramid ! npudetect name=detector model=squares.onnx";

Results show(Harness& harness, const std::vector<Patch>& patches) {
  return results_on(harness.run(frame_of(wide, patches)));
}

TEST(Detect, KeepsAStillObjectAndSeldomLooksAtIt) {
  Harness harness(detector, wide);
  for (int frame = 0; frame < 50; ++frame) {
    const Results results = show(harness, {{{400, 200, 120, 120}, green}});
    ASSERT_EQ(results.objects.size(), 1U) << frame;
    EXPECT_EQ(results.objects[0].track(), 1);
    EXPECT_TRUE(near(results.objects[0].box, {400, 200, 120, 120}, 5));
    EXPECT_EQ(results.objects[0].predicted, !results.inferred());
  }
  EXPECT_GE(harness.count("detector", "scans"), 3U);
  EXPECT_GE(harness.count("detector", "skipped"), 45U);
}

TEST(Detect, FollowsTwoObjectsByTheirPixelsBetweenLooks) {
  Harness harness(detector, wide);
  for (int frame = 0; frame < 30; ++frame) {
    const Rect left{40 + 2 * frame, 60, 100, 100}, right{880, 440 - 2 * frame, 100, 100};
    const Results results = show(harness, {{left, red}, {right, green}});
    ASSERT_EQ(results.objects.size(), 2U) << frame;
    for (const Object& object : results.objects)
      EXPECT_GT(iou(object.box, Box::of(object.track() == 1 ? left : right)), 0.75F) << frame;
  }
  EXPECT_GE(harness.count("detector", "skipped"), 20U);
}

TEST(Detect, LooksAtOnlyTheTileOfAPanoramaInWhichSomethingMoves) {
  Harness harness(detector, panorama);
  for (int frame = 0; frame < 30; ++frame) {
    const Rect thing{40 + 2 * frame, 60, 40, 40};
    const Results results = results_on(harness.run(frame_of(panorama, {{thing, green}})));
    ASSERT_EQ(results.objects.size(), 1U) << frame;
    EXPECT_EQ(results.objects[0].track(), 1);
    EXPECT_GT(iou(results.objects[0].box, Box::of(thing)), 0.7F) << frame;
  }
  EXPECT_EQ(harness.count("detector", "scans"), 1U);
  EXPECT_GE(harness.count("detector", "windows"), 3U);
}

TEST(Detect, ItsScansTellWhatItMissedBetweenThem) {
  Harness harness("npumotion exclude=0,0,1024,576 ! " + detector + " scan-interval=10", wide);
  // Only a scan finds the newcomer, whose motion is excluded. It then stands still.
  for (int frame = 0; frame < 9; ++frame) show(harness, {});
  EXPECT_THAT(harness.value("detector", "stats"), HasSubstr("missed-share=(double)0;"));
  for (int frame = 0; frame < 30; ++frame) show(harness, {{{400, 200, 120, 120}, green}});
  EXPECT_EQ(harness.count("detector", "checked"), 1U);
  EXPECT_THAT(harness.value("detector", "stats"), HasSubstr("missed-share=(double)1;"));
}

TEST(Detect, FindsANewcomerWithinThreeFramesAndDropsOneWhoLeaves) {
  for (int arrival = 20; arrival < 23; ++arrival) {
    Harness harness(detector, wide);
    for (int frame = 0; frame < arrival; ++frame) show(harness, {});
    const auto third_frame_of = [&](const std::vector<Patch>& patches) {
      show(harness, patches);
      show(harness, patches);
      return show(harness, patches);
    };
    EXPECT_EQ(third_frame_of({{{700, 100, 60, 60}, green}}).objects.size(), 1U);
    EXPECT_TRUE(third_frame_of({}).objects.empty());
  }
}

TEST(Detect, WithAScanIntervalOfOneGivesWhatTheThreeElementsGive) {
  Harness one(detector + " scan-interval=1", wide),
      three("npupyramid ! " + detect + " ! nputracker", wide);
  for (int frame = 0; frame < 8; ++frame) {
    const std::vector<Patch> patches{{{40 + 9 * frame, 60, 100, 100}, red},
                                     {{600, 300, 20 * frame, 90}, blue}};
    const Results ours = show(one, patches), theirs = show(three, patches);
    ASSERT_EQ(ours.objects.size(), theirs.objects.size());
    for (size_t i = 0; i < ours.objects.size(); ++i) {
      EXPECT_TRUE(near(ours.objects[i].box, theirs.objects[i].box, 1e-3F));
      EXPECT_EQ(ours.objects[i].track(), theirs.objects[i].track());
    }
  }
}

TEST(Detect, ScansEveryFrameWhileAnOverlayBlurs) {
  for (const char* between : {"identity", "npupyramid", "npuoverlay"}) {
    Harness harness(fmt::format("{} ! {} ! npuoverlay name=overlay", detector, between), wide);
    for (int frame = 0; frame < 5; ++frame) show(harness, {});
    harness.set("overlay", "blur", "face");
    for (int frame = 0; frame < 5; ++frame) show(harness, {});
    EXPECT_EQ(harness.count("detector", "scans"), 1U + 4) << between;
  }
}

TEST(Detect, BlurHidesWholeFramesIfItCannotAskForScans) {
  Harness first(detector, panorama), second("npuoverlay blur=face", panorama);
  for (int frame = 0; frame < 5; ++frame)
    second.run(first.run(frame_of(panorama, {{{40 + 6 * frame, 60, 60, 60}, green}})));
  EXPECT_THAT(
      second.messages(GST_MESSAGE_WARNING),
      testing::Contains(testing::HasSubstr("hides whole frames, because squares looked only")));
}

TEST(Detect, KeepsAnObjectThatScoresTooLittleForATrack) {
  Harness harness(detector + " track-threshold=1 ! nputracker threshold=0", wide);
  const Patch resting{{400, 200, 120, 120}, green};
  for (int frame = 0; frame < 20; ++frame) {
    const Results results = show(harness, {resting});
    ASSERT_EQ(results.objects.size(), 1U) << frame;
    EXPECT_FALSE(results.objects[0].track());
    EXPECT_EQ(results.objects[0].predicted, frame > 0);
  }
  EXPECT_TRUE(show(harness, {}).objects.empty());
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING),
              testing::Contains(testing::HasSubstr("npudetect tracks its own objects")));
}

TEST(Detect, FindsASmallNewcomerBesideALargeTrack) {
  Harness harness(detector, wide);
  const Patch large{{100, 40, 500, 500}, red};
  for (int frame = 0; frame < 6; ++frame) show(harness, {large});
  size_t found = 0;
  for (int frame = 0; frame < 3; ++frame)
    found = show(harness, {large, {{630, 200, 80, 80}, green}}).objects.size();
  EXPECT_EQ(found, 2U);
}

TEST(Detect, LeavesTheObjectsOfOtherStagesAlone) {
  Harness harness(detect + " ! npudetect model=squares.onnx", wide);
  const Results results = show(harness, {{{400, 200, 120, 120}, green}});
  ASSERT_EQ(results.objects.size(), 2U);
  for (const Object& object : results.objects)
    EXPECT_EQ(object.track().has_value(), object.stage == 1);
}

TEST(Detect, KeepsItsModelWhenTheNewOneIsNoDetector) {
  Harness harness(detector, wide);
  show(harness, {});
  harness.set("detector", "model", "colour.onnx");
  for (int frame = 0; frame < 2; ++frame) show(harness, {{{400, 200, 120, 120}, green}});
  EXPECT_EQ(show(harness, {{{400, 200, 120, 120}, green}}).objects.size(), 1U);
  EXPECT_EQ(harness.value("detector", "model"), "squares.onnx");
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING),
              testing::Contains(testing::HasSubstr("not a model that finds objects")));
}

TEST(Detect, TakesTheDecodersSettingsAsNpupostprocDoes) {
  const TempFolder folder;
  const std::vector<Patch> two{{{100, 100, 120, 120}, red}, {{600, 300, 120, 120}, green}};
  Harness harness(detector + " top-k=1 select=tile labels=" + folder.write("labels", "tile\n"),
                  wide);
  EXPECT_THAT(show(harness, two).objects, ElementsAre(testing::Field(&Object::label, "tile")));
  harness.set("detector", "top-k", "0");
  EXPECT_EQ(show(harness, two).objects.size(), 2U);
}

TEST(Detect, SearchesForALabelOfItsOwnThatABlurHides) {
  const TempFolder folder;
  Harness harness(
      detector + " labels=" + folder.write("labels", "tile\n") + " ! npuoverlay blur=tile", wide);
  for (int frame = 0; frame < 3; ++frame) show(harness, {});
  EXPECT_EQ(harness.count("detector", "scans"), 3U);
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), IsEmpty());
}

TEST(Detect, BeginsToSearchForAHiddenLabelThatItIsGivenWhilePlaying) {
  const TempFolder folder;
  Harness harness(detector + " ! npuoverlay blur=tile", wide);
  for (int frame = 0; frame < 3; ++frame) show(harness, {});
  harness.set("detector", "labels", folder.write("labels", "tile\n"));
  for (int frame = 0; frame < 3; ++frame) show(harness, {});
  EXPECT_EQ(harness.count("detector", "scans"), 1U + 3);
}

TEST(Detect, RefusesADecoderThatCannotReadItsModel) {
  Harness harness(detector, wide);
  for (const char* decoder : {"abacus", "embedding", "yunet"}) {
    harness.set("detector", "decoder", decoder);
    EXPECT_EQ(show(harness, {{{400, 200, 120, 120}, green}}).objects.size(), 1U) << decoder;
    EXPECT_EQ(harness.value("detector", "decoder"), "");
    EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), ElementsAre(HasSubstr("the old value")));
  }
}

TEST(Detect, UnderOverloadLooksLessOften) {
  const TestPipeline pipeline(
      "videotestsrc is-live=true pattern=ball num-buffers=60 ! "
      "video/x-raw,format=NV12,width=320,height=240,framerate=30/1 ! queue ! "
      "npudetect name=detector model=squares.onnx backend=scripted device=delay=200 "
      "scan-interval=1 "
      "! fakesink");
  ASSERT_EQ(pipeline.play_to_end(), "EOS");
  EXPECT_EQ(pipeline.count("detector", "frames"), 60U);
  EXPECT_GE(pipeline.count("detector", "skipped"), 30U);
  EXPECT_GE(pipeline.count("detector", "scans"), 3U);
  EXPECT_EQ(pipeline.count("detector", "mosaics"), 0U);
}

TEST(Motion, TheResizerCropsWhatMovesOutsideTheExclusions) {
  Harness harness("npumotion exclude=0,0,300,300 ! npuresizer motion=true margin=0.3 ! " + detect,
                  wide);
  EXPECT_FALSE(show(harness, {}).inferred());
  const Results results = show(harness, {{{100, 100, 80, 80}, red}, {{600, 320, 80, 80}, green}});
  ASSERT_EQ(results.motion->boxes.size(), 1U);
  ASSERT_EQ(results.objects.size(), 1U);
  EXPECT_TRUE(near(results.objects[0].box, {600, 320, 80, 80}, 2));
}

}  // namespace detect_test
}  // namespace npu
