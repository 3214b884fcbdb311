// SPDX-License-Identifier: LGPL-2.1-or-later
// A pipeline that plays goes on through bad values, hung runs and slow loads.
#include <thread>

#include "harness.h"
#include "npu/base/file.h"
#include "npu/gallery/enrolment.h"
#include "support/expect.h"

namespace npu {
namespace recovery_test {

using namespace std::chrono_literals;

const GstVideoInfo small = video({256, 128});
const std::string source =
    "videotestsrc pattern=red ! video/x-raw,format=NV12,width=256,height=128,framerate=30/1 ! ";

Buffer face() { return frame_of(small, {{{20, 40, 40, 40}, red}}); }

std::string gallery_of(const TempFolder& folder, const std::string& model) {
  Harness harness(detect + " ! npuresizer ! npuinfer model=" + model + ".onnx ! npupostproc",
                  small);
  enrol(*Gallery::open(folder / model, Gallery::Access::create), "Red",
        results_on(harness.run(face())).objects.at(0).embeddings.at(0), "");
  return folder / model;
}

/// Every element in one line.
struct WholeLine {
  TempFolder folder;
  Harness harness{
      fmt::format(
          "npupyramid name=pyramid ! npuinfer name=infer model=squares.onnx ! npupostproc "
          "name=postproc ! nputracker "
          "! npuzones name=zones config={} ! npuresizer name=resizer ! {} ! npumatch name=match "
          "gallery={} "
          "! npupublish name=publish location={} ! npuoverlay name=overlay ! capsfilter "
          "caps=video/x-raw,width=256",
          folder.write("zones.yaml", "zones: {all: [[0, 0], [256, 0], [256, 128], [0, 128]]}"),
          embed, gallery_of(folder, "colour"), folder / "seen.jsonl"),
      small};
  size_t frames = 0;

  /// Runs a frame, and returns whether all is as it was at the start.
  bool works() {
    const Results results = results_on(harness.run(face()));
    ++frames;
    return results.objects.size() == 1 && results.objects[0].track() == 1 &&
           results.objects[0].identity && results.zones.at(0).totals.entered == 1;
  }
};

TEST(BadValues, AreAWarningAndTheOldValueStays) {
  WholeLine line;
  const TempFolder& folder = line.folder;
  ASSERT_TRUE(line.works());
  const std::vector<std::tuple<const char*, const char*, std::string>> cases{
      {"pyramid", "layers", "many"},
      {"pyramid", "config", "absent.json"},
      {"pyramid", "crop", "wrong"},
      {"pyramid", "crop", "200,0,100,100"},
      {"pyramid", "scale", "3x3"},
      {"pyramid", "scale", "128x64"},
      {"pyramid", "copy", "sometimes"},
      {"pyramid", "device", "abacus"},
      {"pyramid", "limits", "x9"},
      {"infer", "model", "absent.onnx"},
      {"infer", "model", "absent.onnx"},
      {"infer", "model", ""},
      {"infer", "model", "even-sides.onnx"},
      {"infer", "backend", "abacus"},
      {"infer", "device", "abacus"},
      {"infer", "options", "wrong"},
      {"infer", "options", "no=such"},
      {"infer", "dump-dir", "/proc/none"},
      {"postproc", "decoder", "abacus"},
      {"postproc", "decoder", "yunet"},
      {"postproc", "labels", "absent.txt"},
      {"zones", "config", ""},
      {"zones", "config", folder.write("broken.yaml", "zones: [")},
      {"zones", "config", folder.write("far.yaml", "lines: {door: [[2000, 0], [2000, 900]]}")},
      {"resizer", "roi", "wrong"},
      {"resizer", "roi", "200,0,100,100"},
      {"resizer", "tiles", "40x2"},
      {"resizer", "mode", "wrong"},
      {"resizer", "mode", "roi-align"},
      {"resizer", "limits", "x9"},
      {"match", "gallery", gallery_of(folder, "other-colour")},
      {"match", "gallery", folder.write("notes.txt", std::string(200, 'x'))},
      {"match", "gallery", "ftp://host"},
      {"publish", "mode", "wrong"},
      {"publish", "location", ""},
      {"publish", "location", "/proc/none/seen"},
      {"publish", "location", "/dev/full"},
      {"publish", "location", "ftp://host"},
      {"overlay", "layer", "20"},
      {"overlay", "layer", "4"}};
  for (const auto& [name, property, bad] : cases) {
    SCOPED_TRACE(fmt::format("{} {}={}", name, property, bad));
    const std::string old = line.harness.value(name, property);
    line.harness.set(name, property, bad);
    std::vector<std::string> warnings;
    for (int frame = 0; frame < 60 && warnings.empty(); ++frame) {
      ASSERT_TRUE(line.works());
      warnings = line.harness.messages(GST_MESSAGE_WARNING);
    }
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("Keeping the old value")));
    EXPECT_EQ(line.harness.value(name, property), old);
    ASSERT_TRUE(line.works());
  }
  EXPECT_EQ(lines(read_text(folder / "seen.jsonl")).size(), line.frames);
}

TEST(BadValues, DoNotUndoAGoodOneThatWasSetWithThem) {
  WholeLine line;
  line.works();
  line.harness.set("publish", "mode", "wrong");
  line.harness.set("publish", "source", "door");
  line.works();
  EXPECT_EQ(line.harness.value("publish", "mode"), "frames");
  EXPECT_THAT(read_text(line.folder / "seen.jsonl"), HasSubstr(R"("source":"door")"));
}

TEST(BadValues, ADecoderIsJudgedOnTheNextFrameThatHasTensors) {
  Harness harness("npuinfer model=squares.onnx interval=3 ! npupostproc name=postproc", small);
  harness.run(face());
  harness.set("postproc", "decoder", "yunet");
  for (int frame = 0; frame < 2; ++frame) harness.run(face());
  EXPECT_EQ(harness.value("postproc", "decoder"), "yunet");
  EXPECT_EQ(results_on(harness.run(face())).objects.size(), 1U);
  EXPECT_EQ(harness.value("postproc", "decoder"), "");
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), ElementsAre(HasSubstr("decoder cannot")));
}

TEST(BadValues, TheApplicationIsNotifiedThatTheOldValueIsBack) {
  Harness harness("npupyramid name=pyramid", small);
  harness.set("pyramid", "crop", "wrong");
  int notices = 0;
  void (*const add_one)(int*) = [](int* count) { ++*count; };
  g_signal_connect_swapped(harness.element("pyramid").get(), "notify::crop", G_CALLBACK(add_one),
                           &notices);
  harness.run(face());
  EXPECT_EQ(notices, 1);
}

TEST(BadValues, AScaleThatALaterElementCannotWorkWithIsRefused) {
  const TempFolder folder;
  for (const std::string& later :
       {std::string("npuresizer roi=200,0,50,50"),
        "npuzones config=" + folder.write("zones.yaml", "lines: {door: [[200, 0], [200, 99]]}")}) {
    Harness harness("npupyramid name=pyramid ! queue ! " + later, small);
    harness.run(face());
    harness.set("pyramid", "scale", "128x64");
    EXPECT_EQ(results_on(harness.run(face())).frame.width, 256);
    harness.set("pyramid", "scale", "512x256");
    EXPECT_EQ(results_on(harness.run(face())).frame.width, 512);
    EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), ElementsAre(HasSubstr("128x64")));
  }
}

TEST(BadValues, ALocationWithoutRoomIsRefusedBeforeItsFirstLine) {
  const TempFolder folder;
  Harness harness(
      detect + " ! nputracker ! npupublish name=publish mode=visits location=" + folder / "visits",
      small);
  harness.run(face());
  harness.set("publish", "location", "/dev/full");
  harness.run(face());
  harness.finish();
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING),
              ElementsAre(HasSubstr("Keeping the old value")));
  EXPECT_THAT(lines(read_text(folder / "visits")), ElementsAre(HasSubstr(R"("event":"left")")));
}

TEST(BadValues, AFailedSwapCanBeTriedAgain) {
  const TempFolder folder;
  Harness harness(embed, small);
  const auto swap = [&] {
    harness.set("embedder", "model", folder / "late.yaml");
    return results_on(harness.run(face())).stages.at(0).model->card.name;
  };
  EXPECT_EQ(swap(), "colour");
  folder.write("late.yaml", "file: colour.onnx\ndecoder: {type: embedding}");
  EXPECT_EQ(swap(), "late");
}

TEST(BadValues, AModelThatTheLaterElementsCannotUseIsAWarning) {
  WholeLine line;
  line.works();
  line.harness.set("embedder", "model", "other-colour.onnx");
  EXPECT_FALSE(line.works());
  EXPECT_THAT(line.harness.messages(GST_MESSAGE_WARNING),
              ElementsAre(HasSubstr("Nobody is named")));
  line.harness.set("embedder", "model", "echo-rgb.onnx");
  EXPECT_FALSE(line.works());
  EXPECT_THAT(line.harness.messages(GST_MESSAGE_WARNING),
              testing::Contains(HasSubstr("gives no results")));
  line.harness.set("embedder", "model", "colour.onnx");
  EXPECT_TRUE(line.works());
}

TEST(Properties, TheOverlayChangesItsLayerWhilePlaying) {
  Harness harness("npupyramid ! " + detect + " ! npuoverlay name=overlay", small);
  const auto width = [&] { return results_on(harness.run(face())).frame.width; };
  for (const auto& [layer, expected] : {std::pair("0", 256), {"4", 128}, {"0", 256}}) {
    harness.set("overlay", "layer", layer);
    width();
    EXPECT_EQ(width(), expected);
  }
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), IsEmpty());
}

TEST(Properties, ANewIntervalTakesEffectAtOnce) {
  Harness harness("npuinfer name=infer model=squares.onnx interval=1000 ! npupostproc", small);
  std::string inferred;
  for (const char* interval : {"1000", "2", "1", "5"}) {
    harness.set("infer", "interval", interval);
    for (int frame = 0; frame < 5; ++frame)
      inferred += results_on(harness.run(face())).inferred() ? 'I' : '-';
  }
  EXPECT_EQ(inferred, "I----I-I-IIIIII----I");
}

TEST(Hangs, CostOneCameraAndTheModelIsLoadedAgainForTheRest) {
  int round = 0;
  for (const char* properties : {"requests=1", "requests=2"}) {
    SCOPED_TRACE(properties);
    const std::string line =
        scripted(fmt::format("hang=3/once={}", ++round), fmt::format("timeout=300 {}", properties));
    Harness unlucky(line, small), other(line, small);
    unlucky.push(face());
    std::this_thread::sleep_for(50ms);
    other.push(face());
    EXPECT_EQ(unlucky.next_code(GST_MESSAGE_ERROR),
              std::pair(GST_LIBRARY_ERROR, int{GST_LIBRARY_ERROR_FAILED}));
    EXPECT_EQ(results_on(other.pull()).objects.size(), 1U);
    for (int frame = 0; frame < 5; ++frame)
      EXPECT_EQ(results_on(other.run(face())).objects.size(), 1U);
    Harness later(line, small);
    later.push(face());
    EXPECT_EQ(results_on(later.finish().at(0)).objects.size(), 1U);
    EXPECT_THAT(other.messages(GST_MESSAGE_ERROR), IsEmpty());
  }
}

TEST(Hangs, ASharedBatchIsRepeatedInputByInput) {
  const std::string line =
      scripted("hang=3/once=10", "timeout=300 requests=1 batch-size=2 batch-timeout=60000");
  Harness first(line, small), second(line, small);
  for (Harness* camera : {&first, &second}) camera->push(face());
  for (Harness* camera : {&first, &second}) {
    EXPECT_EQ(results_on(camera->pull()).objects.size(), 1U);
    EXPECT_THAT(camera->messages(GST_MESSAGE_ERROR), IsEmpty());
  }
}

TEST(Hangs, AReloadThatHangsTooIsAnError) {
  const std::string line = scripted("hang=3/once=1/reload=3600000", "timeout=300 requests=1");
  Harness unlucky(line, small), other(line, small);
  unlucky.push(face());
  std::this_thread::sleep_for(50ms);
  other.push(face());
  EXPECT_EQ(other.next_code(GST_MESSAGE_ERROR),
            std::pair(GST_LIBRARY_ERROR, int{GST_LIBRARY_ERROR_INIT}));
}

// The loads here take an hour, so these tests end only if nothing waits for them.
const std::string endless_load = "load=3600000";

bool seek(const TestPipeline& pipeline) {
  const ObjectRef<GstPad> pad(
      gst_element_get_static_pad(pipeline.element("detector").get(), "src"));
  return gst_pad_send_event(
      pad.get(), gst_event_new_seek(1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
                                    GST_SECOND, GST_SEEK_TYPE_NONE, 0));
}

TEST(SlowLoads, StopAndSeekDoNotWaitForTheFirst) {
  const TestPipeline pipeline(source + "npupyramid ! " + scripted(endless_load) + " ! fakesink");
  EXPECT_EQ(gst_element_set_state(pipeline.get(), GST_STATE_PLAYING), GST_STATE_CHANGE_ASYNC);
  std::this_thread::sleep_for(100ms);
  EXPECT_TRUE(seek(pipeline));
  EXPECT_TRUE(pipeline.go(GST_STATE_NULL));
}

TEST(SlowLoads, StopAndSeekDoNotWaitForASwap) {
  const TestPipeline pipeline(source + scripted("delay=1") + " ! fakesink");
  ASSERT_TRUE(pipeline.go(GST_STATE_PLAYING));
  pipeline.set("detector", "device", endless_load + "/delay=1");
  std::this_thread::sleep_for(100ms);
  EXPECT_TRUE(seek(pipeline));
  EXPECT_TRUE(pipeline.go(GST_STATE_NULL));
}

TEST(SlowLoads, HoldUpNeitherACameraNorItsOtherProperties) {
  Harness harness(scripted("delay=1"), small, true);
  harness.run(face());
  harness.set("detector", "device", endless_load + "/delay=2");
  EXPECT_TRUE(results_on(harness.run(face())).inferred());
  harness.set("detector", "interval", "1000");
  EXPECT_FALSE(results_on(harness.run(face())).inferred());
  EXPECT_EQ(harness.value("detector", "device"), endless_load + "/delay=2");
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), IsEmpty());
}

TEST(SlowLoads, GiveTheFirstFrameItsLayersEvenAfterASeek) {
  const TestPipeline pipeline(
      "videotestsrc pattern=red num-buffers=3 ! video/x-raw,format=NV12,width=1024,height=512 ! "
      "npupyramid ! " +
      scripted("load=1600") + " ! fakesink name=sink");
  std::vector<size_t> layers;
  pipeline.on_frames("sink", "sink", [&](Buffer& frame) {
    layers.push_back(Meta<Layers>::find(frame.get())->layers.size());
  });
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  std::this_thread::sleep_for(100ms);
  seek(pipeline);
  EXPECT_EQ(pipeline.play_to_end(), "EOS");
  EXPECT_THAT(layers, AllOf(testing::Not(IsEmpty()), testing::Each(2)));
}

TEST(SlowLoads, ThatFailAreAnError) {
  EXPECT_THAT(TestPipeline(source + scripted("load=1200/fail=1") + " ! fakesink").play_to_end(),
              HasSubstr("reported fault 1"));
}

TEST(Errors, HaveTheFittingDomainAndCode) {
  const TempFolder folder;
  folder.write("cut.onnx", "not a model");
  const std::pair<GQuark, int> not_found(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND),
      settings(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS),
      init(GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_INIT),
      format(GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT);
  for (const auto& [line, code] : std::vector<std::pair<std::string, std::pair<GQuark, int>>>{
           {"npuinfer model=absent.onnx", not_found},
           {"npuinfer model=absent", not_found},
           {"npuzones config=absent.yaml", not_found},
           {"npuinfer model=squares.onnx device=abacus", not_found},
           {"npupyramid crop=wrong", settings},
           {"npupyramid crop=200,0,100,100", settings},
           {"npuinfer model=" + folder.write("typo.yaml", "flie: a.onnx"), settings},
           {detect + " ! npuresizer ! " + embed +
                " ! npumatch gallery=" + gallery_of(folder, "other-colour"),
            settings},
           {"npuinfer model=squares.onnx backend=abacus", init},
           {"npuinfer model=" + folder.write("cut.yaml", "file: cut.onnx"), init},
           {detect + " decoder=yunet", format},
           {"videoscale ! video/x-raw,width=8200,height=16 ! npupyramid", format},
           {scripted("fail=3"), {GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED}},
           {"npumatch gallery=" + folder.write("notes.txt", std::string(200, 'x')),
            {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_READ}},
           {"npupublish location=/proc/none/seen",
            {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_OPEN_WRITE}},
           {"npupublish location=/dev/full",
            {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT}}}) {
    const TestPipeline pipeline(source + line + " ! fakesink");
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    EXPECT_EQ(pipeline.next_code(GST_MESSAGE_ERROR), code) << line;
  }
}

}  // namespace recovery_test
}  // namespace npu
