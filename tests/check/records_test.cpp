// SPDX-License-Identifier: LGPL-2.1-or-later
// Lines with several detectors or embedders, where each stage's record tells them apart.

#include "harness.h"
#include "npu/analytics/visits.h"
#include "npu/base/file.h"
#include "npu/base/json.h"
#include "npu/gallery/enrolment.h"
#include "npu/track/tracker.h"
#include "support/expect.h"

namespace npu {
namespace records_test {

const GstVideoInfo vga = video({640, 480});

Buffer red_at(int x) { return frame_of(vga, {{{x, 100, 120, 120}, red}}); }

/// The tiny detector, with its objects under another label.
std::string finds(const TempFolder& folder, const std::string& label,
                  const std::string& properties = "") {
  return fmt::format("npuinfer model=squares.onnx {} ! npupostproc labels={}", properties,
                     folder.write(label + ".txt", label));
}

std::string gallery_with_red(const TempFolder& folder) {
  const Results results = results_on(Harness(recognise, vga).run(red_at(100)));
  enrol(*Gallery::open(folder / "people.db", Gallery::Access::create), "Red",
        results.objects.at(0).embeddings.at(0), "");
  return folder / "people.db";
}

std::vector<Object> labelled(const Results& results, const std::string& label) {
  std::vector<Object> objects = results.objects;
  std::erase_if(objects, [&](const Object& object) { return object.label != label; });
  return objects;
}

TEST(TwoDetectors, EachObjectIsThereOnceAndIsPredictedOnlyWhereItsOwnDetectorSkipped) {
  const TempFolder folder;
  for (const auto& [face_interval, person_interval] : {std::pair(1, 3), {2, 3}, {4, 1}}) {
    Harness harness(finds(folder, "face", fmt::format("interval={}", face_interval)) + " ! " +
                        finds(folder, "person", fmt::format("interval={}", person_interval)) +
                        " ! nputracker",
                    vga);
    for (int frame = 0; frame < 13; ++frame) {
      const Results results = results_on(harness.run(red_at(100 + 2 * frame)));
      ASSERT_EQ(results.objects.size(), 2U) << frame;
      const Object face = labelled(results, "face").at(0),
                   person = labelled(results, "person").at(0);
      EXPECT_EQ(std::tuple(face.track(), face.stage, face.predicted),
                std::tuple(1, 0, frame % face_interval != 0));
      EXPECT_EQ(std::tuple(person.track(), person.stage, person.predicted),
                std::tuple(2, 1, frame % person_interval != 0));
      EXPECT_EQ(results.stages.at(1).state,
                person.predicted ? Stage::State::skipped : Stage::State::ran);
      EXPECT_EQ(results.inferred(), !face.predicted || !person.predicted);
    }
  }
}

TEST(TwoDetectors, OneThatIsLeakyDoesNotRepeatTheOthersObjects) {
  const TempFolder folder;
  Harness harness(scripted("delay=100", "leaky=true requests=1") + " ! " + finds(folder, "person") +
                      " ! nputracker",
                  vga, true);
  for (int frame = 0; frame < 20; ++frame) harness.push(red_at(100));
  int skipped = 0;
  for (const Buffer& frame : harness.finish()) {
    const Results results = results_on(frame);
    ASSERT_EQ(results.objects.size(), 2U);
    EXPECT_EQ(labelled(results, "face").at(0).predicted, results.stages.at(0).was_skipped());
    EXPECT_FALSE(labelled(results, "person").at(0).predicted);
    skipped += results.stages[0].was_skipped();
  }
  EXPECT_GT(skipped, 0);
}

TEST(TwoDetectors, WhatOneHasMissedIsNotPredictedBecauseTheOtherSkips) {
  const TempFolder folder;
  Harness harness(
      detect + " ! " + finds(folder, "person", "interval=4") + " ! nputracker cuts=false", vga);
  harness.run(red_at(100));
  const Results results = results_on(harness.run(frame_of(vga)));
  EXPECT_THAT(results.objects, ElementsAre(testing::Field(&Object::label, "person")));
}

TEST(Records, AFrameOnWhichTheModelFailedIsNotInferred) {
  const Results results =
      results_on(Harness("npuinfer model=squares-nan.onnx ! npupostproc", vga).run(red_at(100)));
  EXPECT_EQ(results.stages.at(0).state, Stage::State::failed);
  EXPECT_FALSE(results.inferred());
}

TEST(Records, AZoneDoesNotEmptyWhileItsDetectorSkips) {
  const TempFolder folder;
  const std::string zones =
      folder.write("zones.yaml", "zones: {all: [[0, 0], [640, 0], [640, 480], [0, 480]]}");
  for (const char* tracker : {"", " ! nputracker cuts=false"}) {
    Harness harness(finds(folder, "face", "interval=3") + tracker + " ! npuzones config=" + zones,
                    vga);
    std::string counts;
    for (int frame = 0; frame < 8; ++frame)
      counts += std::to_string(
          results_on(harness.run(frame < 5 ? red_at(100) : frame_of(vga))).zones.at(0).count);
    EXPECT_EQ(counts, "11111100") << tracker;
  }
}

TEST(Children, ANameLastsBetweenRefreshesAtAnyDepthAndReachesEvents) {
  const TempFolder folder;
  const std::string gallery = gallery_with_red(folder);
  const std::string track = " ! nputracker select=person", track_all = " ! nputracker";
  const auto inside = [&](const char* parent, const char* label) {
    return fmt::format(" ! npuresizer select={} margin=0.2 refresh-interval=15 ! {}", parent,
                       finds(folder, label));
  };
  const std::string person = finds(folder, "person"),
                    sometimes = finds(folder, "person", "interval=2");
  for (const std::string& head :
       {person + track + inside("person", "face"), sometimes + track + inside("person", "face"),
        sometimes + track + inside("person", "head") + inside("head", "face"),
        sometimes + track + inside("person", "face") + track_all,
        sometimes + inside("person", "face") + track,
        sometimes + inside("person", "face") + track_all}) {
    std::filesystem::remove(folder / "visits");
    Harness harness(fmt::format("{} ! npuresizer select=face ! {} ! npumatch gallery={} ! "
                                "npupublish mode=visits location={}",
                                head, embed, gallery, folder / "visits"),
                    vga);
    for (int frame = 0; frame < 40; ++frame) {
      const Results results = results_on(harness.run(red_at(100 + 2 * frame)));
      const std::vector<Object> faces = labelled(results, "face");
      ASSERT_EQ(faces.size(), 1U) << head << " at " << frame;
      ASSERT_EQ(faces[0].identity.value_or(Identity()).name, "Red") << head << " at " << frame;
      EXPECT_NEAR(faces[0].box.x, 100 + 2 * frame, 8);
      EXPECT_TRUE(results.find(faces[0].parent.value()));
    }
    harness.finish();
    EXPECT_LE(harness.count("embedder", "inferences"), 20U);
    std::vector<std::string> visits = lines(read_text(folder / "visits"));
    std::erase_if(visits, [](const std::string& one) {
      return one.find(R"("label":"person")") == std::string::npos;
    });
    ASSERT_EQ(visits.size(), 1U) << head;
    const std::string& line = visits[0];
    const Json visit = parse_json(line, "the visit");
    EXPECT_EQ(visit.at("label"), "person");
    EXPECT_EQ(visit.at("identity").at("name"), "Red") << head;
    EXPECT_THAT(to_text(visit.at("children")),
                AllOf(HasSubstr(R"("label":"face")"), HasSubstr(R"("name":"Red")")));
    EXPECT_THAT(line, testing::Not(HasSubstr("embedding")));
    EXPECT_THAT(harness.messages(GST_MESSAGE_ELEMENT),
                testing::Contains(
                    AllOf(HasSubstr("event=(string)named"), HasSubstr("label=(string)person"))));
  }
}

TEST(Children, OnlyALargerChildWithTheSameLabelKeepsANameFromItsParent) {
  for (const auto& [label, name] : {std::pair("bag", "Red"), {"face", ""}}) {
    Results results{.frame = {640, 480}};
    results.add({.label = "person", .box = {0, 0, 200, 400}});
    Tracker().update(results, {Selection(), 0});
    results.add({.parent = 0, .label = label, .box = {0, 0, 150, 150}});
    results.add({.parent = 0, .label = "face", .box = {0, 0, 50, 50}});
    for (Object& child : std::span(results.objects).subspan(1))
      child.embeddings.push_back({std::make_shared<Model>(), {1, 0}});
    results.objects[2].identity = Identity{.name = "Red"};
    EXPECT_EQ(EventGenerator().update(results, 0).back().identity.value_or(Identity()).name, name);
  }
}

TEST(Children, TheirAttributesLastAndReachEvents) {
  const TempFolder folder;
  Harness harness(finds(folder, "person") +
                      " ! nputracker ! npuresizer refresh-interval=15 margin=0.2 ! " + detect +
                      " ! npuresizer select=face ! npuinfer model=colour.onnx ! npupostproc "
                      "decoder=classification labels=" +
                      folder.write("colours.txt", "red\ngreen\nblue") +
                      " ! npupublish mode=visits location=" + folder / "visits",
                  vga);
  for (int frame = 0; frame < 10; ++frame)
    EXPECT_EQ(results_on(harness.run(red_at(100))).objects.at(1).attributes.size(), 1U) << frame;
  harness.finish();
  EXPECT_EQ(parse_json(read_text(folder / "visits"), "the visit")
                .at("children")
                .at(0)
                .at("attributes")
                .at("colour")
                .at("label"),
            "red");
}

TEST(Spaces, TheMatcherTakesTheEmbeddingsOfItsGallerysSpace) {
  const TempFolder folder;
  const std::string gallery = gallery_with_red(folder);
  const std::string other = "npuinfer model=other-colour.onnx ! npupostproc";
  for (const char* select : {"select=person", ""}) {
    Harness harness(
        fmt::format(
            "{} ! {} ! npuresizer {} ! {} ! npuresizer select=face ! {} ! npumatch gallery={}",
            finds(folder, "person"), detect, select, other, embed, gallery),
        vga);
    const Results results = results_on(harness.run(red_at(100)));
    EXPECT_FALSE(labelled(results, "person").at(0).identity);
    EXPECT_EQ(labelled(results, "face").at(0).identity.value().name, "Red");
    EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), IsEmpty());
  }
}

}  // namespace records_test
}  // namespace npu
