// SPDX-License-Identifier: LGPL-2.1-or-later
// How one stage's results reach the next.
#include "check/harness.h"
#include "npu/base/file.h"
#include "npu/gallery/enrolment.h"
#include "support/pictures.h"

namespace npu {
namespace stages_test {

const GstVideoInfo vga = video({640, 480});
const std::vector<Patch> faces{{{80, 60, 120, 120}, red}, {{400, 240, 160, 160}, green}};

std::string gallery_with_red(const TempFolder& folder) {
  const Results results = results_on(Harness(recognise, vga).run(frame_of(vga, faces)));
  enrol(*Gallery::open(folder / "people.db", Gallery::Access::create), "红",
        results.objects.at(0).embeddings.at(0), "");
  return folder / "people.db";
}

TEST(Stages, FindCropEmbedAndName) {
  const TempFolder folder;
  Harness harness(recognise + " ! npumatch gallery=" + gallery_with_red(folder), vga);
  Buffer in = frame_of(vga, {{{300, 200, 80, 80}, red}, {{40, 40, 200, 200}, blue}});
  const GstMemory* pixels = gst_buffer_peek_memory(in.get(), 0);
  const Buffer out = harness.run(std::move(in));
  const Results results = results_on(out);
  ASSERT_EQ(results.objects.size(), 2U);
  EXPECT_TRUE(near(results.objects[0].box, {300, 200, 80, 80}, 2));
  EXPECT_EQ(results.objects[0].identity.value().name, "红");
  EXPECT_EQ(colour_of(results.objects[1]), 2);
  EXPECT_FALSE(results.objects[1].identity);
  EXPECT_EQ(gst_buffer_peek_memory(out.get(), 0), pixels);
  EXPECT_FALSE(Meta<Inferences>::find(out.get()));
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), IsEmpty());
}

TEST(Stages, BadBoxesFromOtherPluginsDoNotSpoilAGoodOne) {
  Buffer in = frame_of(vga, faces);
  Results given{.frame = {640, 480}};
  given.add({.label = "face", .box = {NAN, NAN, 10, 10}});
  write_results(in.get(), given);
  for (const Rect box : {Rect{5, 5, 0, 0},
                         {5, 5, 1, 1},
                         {5, 5, 1, 40},
                         {-40, 440, 80, 80},
                         {900, 900, 50, 50},
                         faces[1].rect}) {
    gst_buffer_add_video_region_of_interest_meta(in.get(), "face", box.x, box.y, box.width,
                                                 box.height);
  }
  Harness harness("npupyramid ! npuresizer ! " + embed +
                      " ! npuoverlay blur=face ! npupublish location=/dev/null",
                  vga);
  harness.push(std::move(in));
  const Results results = results_on(harness.finish().at(0));
  ASSERT_EQ(results.objects.size(), 7U);
  EXPECT_EQ(colour_of(results.objects[6]), 1);
  EXPECT_TRUE(near(results.objects[4].box, {0, 440, 40, 40}, 0));
}

TEST(Stages, ResultsFollowConversionScalingAndATeeIntoTwoSecondStages) {
  TestPipeline launch(
      "videotestsrc name=source num-buffers=3 ! video/x-raw,format=NV12,width=640,height=480 ! "
      "npupyramid ! " +
      detect +
      " ! videoconvert ! video/x-raw,format=RGB ! videoscale ! video/x-raw,width=320,height=240"
      " ! videoconvert ! tee name=t"
      " t. ! queue ! npuresizer ! npuinfer model=colour.onnx ! npupostproc ! fakesink name=all"
      " t. ! queue ! npuresizer min-size=70 ! npuinfer model=other-colour.onnx ! npupostproc ! "
      "fakesink name=large");
  launch.on_frames("source", "src", [](Buffer& buffer) { paint(buffer.get(), vga, faces); });
  Results all, large;
  guint mirrors = 0;
  launch.on_frames("all", "sink", [&](Buffer& buffer) {
    all = results_on(buffer);
    mirrors = gst_buffer_get_n_meta(buffer.get(), GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
  });
  launch.on_frames("large", "sink", [&](Buffer& buffer) { large = results_on(buffer); });
  ASSERT_EQ(launch.play_to_end(), "EOS");

  ASSERT_EQ(all.objects.size(), 2U);
  EXPECT_EQ(mirrors, 2U);
  EXPECT_TRUE(near(all.objects[1].box, {200, 120, 80, 80}, 1));
  EXPECT_NEAR(all.objects[1].landmarks.at(2).x, 240, 1);
  EXPECT_EQ(colour_of(all.objects[0]), 0);
  const auto from = [](const char* name) {
    return ElementsAre(
        testing::ResultOf([](const Embedding& one) { return one.model->card.name; }, name));
  };
  EXPECT_THAT(all.objects[1].embeddings, from("colour"));
  EXPECT_THAT(large.objects.at(0).embeddings, IsEmpty());
  EXPECT_THAT(large.objects.at(1).embeddings, from("other-colour"));
}

TEST(Stages, ADetectorInsideADetectorsBoxesGivesChildren) {
  const TempFolder folder;
  Harness harness(
      detect + " ! npuresizer margin=0.2 ! npuinfer model=squares.onnx ! npupostproc labels=" +
          folder.write("labels.txt", "inner\n"),
      vga);
  const Results results = results_on(harness.run(frame_of(vga, faces)));
  ASSERT_EQ(results.objects.size(), 4U);
  for (int i = 0; i < 2; ++i) {
    EXPECT_FALSE(results.objects[i].parent);
    EXPECT_EQ(results.objects[2 + i].parent, i);
    EXPECT_EQ(results.objects[2 + i].label, "inner");
    EXPECT_TRUE(near(results.objects[2 + i].box, Box::of(faces[i].rect), 1));
  }
}

TEST(Stages, OnlyTheNextModelTakesTheCrops) {
  const TempFolder folder;
  const std::string card = folder.write(
      "whole.yaml", "file: other-colour.onnx\ninput: {format: rgb}\ndecoder: {type: embedding}\n");
  Harness harness(recognise + " ! npuinfer model=" + card + " ! npupostproc", vga);
  const Results results = results_on(harness.run(frame_of(vga, faces)));
  EXPECT_EQ(results.objects.at(0).embeddings.size(), 1U);
  EXPECT_EQ(results.embeddings.size(), 1U);
}

TEST(Stages, GarbageTensorsMatchNobodyAndWarnOnce) {
  const TempFolder folder;
  const std::string tail = " ! npupostproc ! npumatch gallery=" + gallery_with_red(folder) +
                           " ! npupublish embeddings=true location=" + folder / "seen.jsonl";
  const std::string second = detect + " ! npuresizer ! npuinfer model=";
  for (const std::string& head :
       {second + "nan.onnx", second + "infinity.onnx", second + "zeros.onnx",
        std::string("npuinfer model=squares-nan.onnx ! npupostproc ! npuresizer ! npuinfer "
                    "model=colour.onnx")}) {
    Harness harness(head + tail, vga);
    for (int frame = 0; frame < 3; ++frame) harness.push(frame_of(vga, faces));
    EXPECT_EQ(harness.finish().size(), 3U);
    EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), ElementsAre(HasSubstr("NaN")));
    EXPECT_THAT(read_text(folder / "seen.jsonl"),
                AllOf(HasSubstr("\"frame\":2"),
                      testing::Not(testing::ContainsRegex("identity|embedding|null|nan|inf[^e]"))));
  }
}

TEST(Stages, TheOrderOfOutputsDoesNotMatter) {
  Harness harness("npuinfer model=squares-shuffled.onnx ! npupostproc", vga);
  EXPECT_TRUE(near(results_on(harness.run(frame_of(vga, faces))).objects.at(1).box,
                   Box::of(faces[1].rect), 2));
}

TEST(Stages, WhatWouldGiveWrongResultsIsAnErrorThatNamesTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {detect + " ! videoflip video-direction=90r ! npuresizer ! " + embed, "videoflip"},
      {detect + " ! videoflip video-direction=horiz ! npuresizer ! " + embed, "videoflip"},
      {detect + " ! compositor sink_0::xpos=64 ! npuresizer ! " + embed, "compositor"},
      {detect + " ! " + embed, "wants aligned crops"},
      {"npuresizer tiles=2x2 ! npudetect model=squares.onnx", "chooses its own windows"},
      {detect + " select=faces", "Did you mean 'face'?"},
      {"npudetect model=squares.onnx ! nputracker select=faces", "Did you mean 'face'?"},
      {detect + " ! npuresizer select=person", "external-labels"},
      {detect + " ! npuresizer ! videoscale ! video/x-raw,width=320,height=240 ! " + embed,
       "dropped the crops"},
      {"npuinfer model=squares.onnx ! videoconvert ! video/x-raw,format=I420 ! npupostproc",
       "no tensors"}};
  for (const auto& [line, cause] : cases) {
    Harness harness(line, vga);
    harness.push(frame_of(vga, faces));
    EXPECT_THAT(harness.next_error(), HasSubstr(cause)) << line;
  }
}

TEST(Stages, ALabelFromAnotherPluginCanBeSelectedBeforeItAppears) {
  Harness harness(detect + " ! nputracker select=person external-labels=person", vga);
  harness.run(frame_of(vga, faces));
  Buffer frame = frame_of(vga);
  gst_buffer_add_video_region_of_interest_meta(frame.get(), "person", 10, 20, 100, 200);
  EXPECT_EQ(results_on(harness.run(std::move(frame))).objects.at(0).track(), 1);
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), IsEmpty());
}

TEST(Stages, AnotherPluginsBoxesFollowThePyramidsCropAndScale) {
  Harness harness("npupyramid crop=100,100,400,200 scale=200x100", vga);
  Buffer frame = frame_of(vga);
  gst_buffer_add_video_region_of_interest_meta(frame.get(), "face", 200, 140, 80, 60);
  EXPECT_TRUE(
      near(results_on(harness.run(std::move(frame))).objects.at(0).box, {50, 20, 40, 30}, 0.01F));
}

TEST(Stages, BoxesThatAnUnknownScalerMayHaveMisplacedAreAnError) {
  Harness harness(
      "videoscale ! video/x-raw,width=640,height=640,pixel-aspect-ratio=1/1 ! npuoverlay", vga);
  Buffer frame = frame_of(vga);
  add_object(frame.get(), {640, 480}, {.label = "face", .box = {10, 10, 50, 50}});
  harness.push(std::move(frame));
  EXPECT_THAT(harness.next_error(), HasSubstr("whether it added borders"));
}

TEST(Overlay, DrawsInPlaceAndSparesOtherBranches) {
  Harness harness(recognise + " ! npuoverlay", vga);
  const Buffer shared = frame_of(vga, faces);
  const Buffer drawn = harness.run(Buffer(gst_buffer_ref(shared.get())));
  EXPECT_TRUE(same_pixels(map_layered_frame(shared.get(), vga)->frame,
                          map_layered_frame(frame_of(vga, faces).get(), vga)->frame));
  const auto layered = map_layered_frame(drawn.get(), vga);
  EXPECT_GT(layered->frame.luma.row(120)[80], 170);
  EXPECT_EQ(layered->frame.luma.row(470)[10], 16);
  EXPECT_THAT(layered->layers, IsEmpty());

  Buffer own = frame_of(vga, faces);
  const GstMemory* pixels = gst_buffer_peek_memory(own.get(), 0);
  EXPECT_EQ(gst_buffer_peek_memory(harness.run(std::move(own)).get(), 0), pixels);
}

TEST(Stages, ALabelThatNoModelGivesIsRefusedWhilePlaying) {
  for (const std::string& line :
       {detect + " name=it", detect + " ! nputracker name=it", detect + " ! npuresizer name=it",
        std::string("npudetect name=it model=squares.onnx")}) {
    Harness harness(line, vga);
    harness.run(frame_of(vga, faces));
    harness.set("it", "select", "faces");
    EXPECT_EQ(results_on(harness.run(frame_of(vga, faces))).objects.size(), 2U) << line;
    EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING),
                ElementsAre(HasSubstr("Did you mean 'face'?")))
        << line;
    EXPECT_THAT(harness.value("it", "select"), testing::Not(HasSubstr("faces"))) << line;
  }
}

TEST(Stages, LabelsAreTakenInAnyLetterCase) {
  Harness harness(detect + " select=Face ! npuoverlay blur=FACE", vga);
  harness.run(frame_of(vga));
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), testing::IsEmpty());
}

}  // namespace stages_test
}  // namespace npu
