// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/file.h"
#include "npu/model/model.h"
#include "npu/publish/file_sink.h"
#include "npu/publish/json_lines.h"
#include "npu/select/regions.h"
#include "support/expect.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

TEST(ResultLine, HasTheDocumentedKeysAndEmbeddingsOnlyOnRequest) {
  const auto model = std::make_shared<Model>(Model{{.name = "second"}});
  Results results{.frame = {640, 360}, .stages = {{model}}};
  results.add({.stage = 0,
               .label = "a \"face\"",
               .score = 0.987654F,
               .box = {-10, 20.126F, 40, 50},
               .landmarks = {{1, 2}},
               .embeddings = {{model, {0.6F, 0.8F}}, {model, {1}}},
               .identity = Identity{"张", 0.5F}});
  const FrameStamp stamp{7, 0.25, std::chrono::system_clock::time_point(1769846400s + 5ms), "door"};
  const std::string start =
      R"({"frame":7,"pts":0.25,"time":"2026-01-31T08:00:00.005Z","source":"door","width":640,)"
      R"("height":360,"inferred":true,"stages":["ran"],)"
      R"("objects":[{"id":0,"stage":0,"label":"a \"face\"","score":0.9877,)"
      R"("box":[0.0,20.13,30.0,50.0],"landmarks":[[1.0,2.0]],"identity":{"name":"张","similarity":0.5})";
  EXPECT_EQ(result_line(stamp, results, {}), start + "}]}\n");
  EXPECT_EQ(result_line(stamp, results, {.embeddings = true}),
            start + R"(,"embedding":[0.6,0.8],"attributes":{"second":[1.0]}}]})" + "\n");
}

TEST(FileSink, KeepsTheLastRunUntilThereIsALineAndSharesWithOtherWriters) {
  const TempFolder folder;
  const std::string path = folder.write("seen.jsonl", "old\n");
  {
    FileSink first(path, {}), second(path, {});
    EXPECT_EQ(read_text(path), "old\n");
    first.write("a\n");
    second.write("b\n");
  }
  FileSink(path, {.append = true}).write("c\n");
  EXPECT_EQ(read_text(path), "a\nb\nc\n");
}

TEST(FileSink, ALineThatWasCutShortDoesNotSpoilTheNext) {
  const TempFolder folder;
  const std::string path = folder.write("seen.jsonl", "whole\nhal");
  FileSink(path, {.append = true}).write("next\n");
  EXPECT_EQ(read_text(path), "whole\nhal\nnext\n");
}

TEST(Regions, BoxesWithNothingInTheFrameGetNoCrop) {
  Results results{.frame = {100, 100}};
  for (const Box box : {Box{10, 10, 0, 0},
                        {10, 10, 1, 1},
                        {10, 10, 1, 40},
                        {80, 80, 40, 40},
                        {200, 0, 9, 9},
                        {NAN, 0, 9, 9},
                        {0, 0, INFINITY, 9},
                        {20, 20, -5, 5},
                        {30, 30, 30, 30}}) {
    results.add({.label = "face", .box = box});
  }
  const auto of = [](int id) { return testing::Field(&Region::object, id); };
  EXPECT_THAT(object_regions(results, CropRules()), ElementsAre(of(1), of(2), of(3), of(8)));
  EXPECT_THAT(object_regions(results, {Selection("Face, dog"), 25}), ElementsAre(of(8)));

  EXPECT_THAT(object_regions(results, {Selection("dog")}), IsEmpty());
}

TEST(Results, RefuseObjectsPastTheLimit) {
  Results results{.objects = std::vector<Object>(Results::max_objects)};
  EXPECT_THAT(error_of([&] { results.add({}); }), HasSubstr("limit of 65536"));
}

}  // namespace
}  // namespace npu
