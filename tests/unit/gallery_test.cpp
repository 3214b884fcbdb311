// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sqlite3.h>

#include <algorithm>
#include <random>
#include <thread>

#include "npu/base/file.h"
#include "npu/gallery/enrolment.h"
#include "npu/gallery/matcher.h"
#include "npu/gallery/watcher.h"
#include "npu/model/model.h"
#include "npu/simd/kernels.h"
#include "support/expect.h"

namespace npu {
namespace {

using Access = Gallery::Access;

Embedding embedding(std::vector<float> values, const std::string& model = "first") {
  return {std::make_shared<Model>(Model{{.name = model}, "sum of " + model}), std::move(values)};
}

void run_sql(const std::string& path, const char* sql) {
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  sqlite3_busy_timeout(database, 10'000);
  EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(database);
}

std::string name_of(const std::string& gallery, const Embedding& query) {
  Results results{.stages = {{.model = query.model, .output = {.embeddings = true}}},
                  .objects = {{.embeddings = {query}}}};
  const auto known = std::make_shared<GalleryIndex>(Gallery::open(gallery, Access::read)->read());
  Matcher matcher(gallery, {.threshold = 0.7F});
  matcher.check_space(results, *known);
  matcher.name(results, known, 0);
  return results.objects[0].identity.value_or(Identity{"nobody"}).name;
}

TEST(Gallery, MatchesTheNearestOfEachPersonsPhotographs) {
  const TempFolder folder;
  const auto gallery = Gallery::open(folder / "g.db", Access::create);
  EXPECT_EQ(name_of(folder / "g.db", embedding({1, 0, 0})), "nobody");
  EXPECT_TRUE(enrol(*gallery, "红'; --", embedding({1, 0, 0}), "a.jpg"));
  EXPECT_TRUE(enrol(*gallery, "红'; --", embedding({0, 1, 0}), "b.jpg"));
  EXPECT_FALSE(enrol(*gallery, "红'; --", embedding({0, 1, 0}), "b again.jpg"));
  EXPECT_TRUE(enrol(*gallery, "blue", embedding({0, 0.6F, 0.8F}), "c.jpg"));
  EXPECT_EQ(name_of(folder / "g.db", embedding({0, 1, 0})), "红'; --");
  EXPECT_EQ(name_of(folder / "g.db", embedding({0, 0.8F, 0.6F})), "blue");
  EXPECT_EQ(name_of(folder / "g.db", embedding({0.6F, 0, -0.8F})), "nobody");
}

TEST(Gallery, RefusesAnotherModelByName) {
  const TempFolder folder;
  const auto gallery = Gallery::open(folder / "g.db", Access::create);
  enrol(*gallery, "red", embedding({1, 0}), "");
  const auto names_both = AllOf(HasSubstr("model first"), HasSubstr("from second"));
  EXPECT_THAT(error_of([&] { enrol(*gallery, "blue", embedding({0, 1}, "second"), ""); }),
              names_both);
  EXPECT_THAT(error_of([&] { name_of(folder / "g.db", embedding({1, 0}, "second")); }), names_both);
  EXPECT_EQ(gallery->read().faces.size(), 1U);
}

TEST(Enrolment, StoresNothingThatWouldNameStrangersOrDamageTheGallery) {
  const TempFolder folder;
  const auto gallery = Gallery::open(folder / "g.db", Access::create);
  const auto refusal = [&](std::vector<float> values, float quality) {
    Embedding view = embedding(std::move(values));
    view.quality = quality;
    return error_of([&] { enrol(*gallery, "red", view, ""); });
  };
  EXPECT_EQ(refusal({1, 0}, 0.6F), "nothing was thrown");
  EXPECT_THAT(refusal({0, 1}, 0.59F), HasSubstr("quality is 0.59, and 0.6 is needed"));
  EXPECT_THAT(refusal({0, 0}, 1), HasSubstr("zero or not finite"));
  EXPECT_THAT(refusal({0, NAN}, 1), HasSubstr("zero or not finite"));
  EXPECT_THAT(refusal({0, 0, 1}, 1), HasSubstr("of 2 values, but this one has 3"));
  EXPECT_EQ(gallery->read().faces.size(), 1U);
}

TEST(Gallery, IsItsOwnersAloneAndForgetsWhoIsRemoved) {
  const TempFolder folder;
  const auto gallery = Gallery::open(folder / "g.db", Access::create);
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(folder / "g.db").permissions(),
            perms::owner_read | perms::owner_write);
  const Embedding secret = embedding({0.123F, 0.456F, 0.789F});
  const std::string bytes(reinterpret_cast<const char*>(secret.values.data()), 12);
  enrol(*gallery, "red", secret, "");
  EXPECT_THAT(read_start(folder / "g.db", 1 << 20), HasSubstr(bytes));
  EXPECT_EQ(gallery->remove("red"), 1);
  EXPECT_THAT(read_start(folder / "g.db", 1 << 20), testing::Not(HasSubstr(bytes)));
}

TEST(GalleryIndex, FindsWhatAnExactSearchFindsAmongNearTies) {
  std::mt19937 random(1);
  const auto near = [&](std::vector<float> values, float spread) {
    for (float& value : values) value += spread * std::normal_distribution<float>()(random);
    return values;
  };
  for (const size_t dimensions : {1, 3, 128, 130}) {
    const std::vector<float> centre = near(std::vector<float>(dimensions), 0.1F);
    Gallery::Contents contents;
    for (int i = 0; i < 2101; ++i)
      contents.faces.push_back(
          {std::to_string(i % 700), "", near(centre, i % 3 == 0 ? 0.1F : 1e-4F)});
    const GalleryIndex gallery_index(contents);
    for (int round = 0; round < 10; ++round) {
      const std::vector<float> query = near(centre, 0.02F * static_cast<float>(round));
      const auto exact = [&](const Face& face) {
        return std::inner_product(query.begin(), query.end(), face.embedding.begin(), 0.0,
                                  std::plus(), std::multiplies<double>());
      };
      std::vector<std::pair<float, std::string>> ranked;
      for (const Face& face : contents.faces) ranked.emplace_back(exact(face), face.name);
      std::ranges::stable_sort(ranked, std::greater(), [](const auto& one) { return one.first; });
      std::vector<std::string> expected, found;
      for (const auto& [score, name] : ranked) {
        if (expected.size() < 11 && std::ranges::count(expected, name) == 0)
          expected.push_back(name);
      }
      for (const Neighbour& one : gallery_index.nearest(query, 11)) found.push_back(one.face->name);
      EXPECT_EQ(found, expected);
    }
  }
  EXPECT_THAT(error_of([] { GalleryIndex({{}, {{"a", "", {1, NAN}}}}); }), HasSubstr("damaged"));
}

TEST(GalleryIndex, SharesTheSegmentsThatAChangeLeavesAlone) {
  const TempFolder folder;
  const auto gallery = Gallery::open(folder / "g.db", Access::create);
  std::vector<Face> faces;
  for (int i = 0; i < 3 * GallerySegment::max_faces - 1; ++i)
    faces.push_back({std::to_string(i), "", {1, static_cast<float>(i)}});
  gallery->add({"first", "sum of first"}, faces);
  const GalleryIndex first = GalleryIndex().updated(*gallery);
  const auto shared_with_first = [&](const GalleryIndex& next) {
    std::string marks;
    for (const auto& segment : next.segments())
      marks += std::ranges::count(first.segments(), segment) > 0 ? '=' : 'n';
    return marks;
  };
  enrol(*gallery, "new", embedding({0, -1}), "");
  enrol(*gallery, "newer", embedding({-1, -1}), "");
  EXPECT_EQ(shared_with_first(first.extended(*gallery).value()), "==nn");
  gallery->remove("7");
  const GalleryIndex last = first.updated(*gallery);
  EXPECT_EQ(shared_with_first(last), "n=nn");
  EXPECT_EQ(last.size(), faces.size() + 1);
  EXPECT_EQ(last.nearest(std::vector{-1.F, 0.F}, 1).at(0).face->name, "newer");
  run_sql(folder / "g.db", "UPDATE faces SET embedding = x'0000803f0000803f' WHERE id = 1");
  EXPECT_FALSE(last.extended(*gallery));
}

TEST(GalleryWatcher, FollowsAdditionsRemovalsAndRenamingsOfALargeGallery) {
  const TempFolder folder;
  const auto gallery = Gallery::open(folder / "g.db", Access::create);
  std::vector<Face> faces{{"old", "", {0, 1}}};
  for (int i = 0; i < 3 * GallerySegment::max_faces; ++i)
    faces.push_back({std::to_string(i), "", {1, 0}});
  gallery->add({"first", "sum of first"}, faces);
  const GalleryWatcher watcher(folder / "g.db", "");
  watcher.wait_until_ready();
  const auto comes_to_name = [&](const std::vector<float>& query, const std::string& name) {
    for (int tries = 0; tries < 2000; ++tries) {
      if (watcher.view().gallery_index->nearest(query, 1).at(0).face->name == name) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
  };
  enrol(*gallery, "new", embedding({-1, 0}), "");
  EXPECT_TRUE(comes_to_name({-1, 0}, "new"));
  run_sql(folder / "g.db", "UPDATE faces SET name = 'renamed' WHERE name = 'old'");
  EXPECT_TRUE(comes_to_name({0, 1}, "renamed"));
  run_sql(folder / "g.db", R"(BEGIN; DELETE FROM faces WHERE name = 'renamed';
      INSERT INTO faces (name, source, embedding) VALUES ('half', '', x'000000000000003f'); COMMIT)");
  EXPECT_TRUE(comes_to_name({0, 1}, "half"));
}

TEST(Gallery, ANameIsTheSameInEveryUnicodeForm) {
  const TempFolder folder;
  const auto gallery = Gallery::open(folder / "g.db", Access::create);
  const std::string composed = "Zo\u00EB", decomposed = "Zoe\u0308";
  enrol(*gallery, composed, embedding({1, 0}), "");
  EXPECT_FALSE(enrol(*gallery, decomposed, embedding({1, 0}), ""));
  // Another program may store a name as it came.
  run_sql(
      folder / "g.db",
      "INSERT INTO faces (name, source, embedding) VALUES ('Zoe\u0308', '', x'000000000000803f')");
  EXPECT_EQ(gallery->remove(composed), 2);
}

TEST(GalleryIndex, EveryInstructionSetGivesTheSameProducts) {
  std::mt19937 random(1);
  std::vector<uint8_t> rows(2 * 3 * 64, 255);
  std::generate(rows.begin() + 64, rows.end(), std::ref(random));
  const std::array<int8_t, 12> weights{64, 64, -64, -64, 1, -2, 3, -4, 64, -64, 0, 63};
  std::array<int32_t, 32> expected{}, found{};
  scalar_kernels().dot_products(rows.data(), 2, 3, weights.data(), expected.data());
  for (const Kernels* kernels : supported_kernels()) {
    kernels->dot_products(rows.data(), 2, 3, weights.data(), found.data());
    EXPECT_EQ(found, expected) << kernels->name;
  }
}

TEST(Gallery, RecordsARemovalWithoutTheName) {
  const TempFolder folder;
  const auto gallery = Gallery::open(folder / "g.db", Access::create);
  enrol(*gallery, "Ruby", embedding({1, 0}), "");
  EXPECT_EQ(gallery->remove("Rose"), 0);
  EXPECT_TRUE(gallery->removals().empty());
  EXPECT_EQ(gallery->remove("Ruby"), 1);
  EXPECT_THAT(gallery->removals(),
              ElementsAre(testing::Field(&Removal::name_sha256, sha256_of("Ruby"))));
  EXPECT_THAT(read_start(folder / "g.db", 1 << 20), testing::Not(HasSubstr("Ruby")));
}

// Written out in full, so that a change to the format cannot change this file with it.
TEST(Gallery, OpensVersion1) {
  const TempFolder folder;
  run_sql(folder.write("g.db", ""), R"(
    PRAGMA application_id = 1196314709; PRAGMA user_version = 1;
    CREATE TABLE model (name TEXT NOT NULL, fingerprint TEXT NOT NULL);
    CREATE TABLE faces (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, source TEXT NOT NULL,
                        added TEXT NOT NULL, embedding BLOB NOT NULL);
    INSERT INTO model VALUES ('first', 'sum of first');
    INSERT INTO faces VALUES (1, 'red', 'a.jpg', '2026-01-31T08:00:00Z', x'0000803f00000000');)");
  EXPECT_EQ(name_of(folder / "g.db", embedding({1, 0})), "red");
}

TEST(Gallery, LeavesFilesThatAreNotItsOwnAlone) {
  const TempFolder folder;
  const auto fault = [&](const char* name) {
    return error_of([&] { Gallery::open(folder / name, Access::create)->read(); });
  };
  const std::string notes(200, 'x');
  folder.write("notes.txt", notes);
  EXPECT_THAT(fault("notes.txt"), HasSubstr("not a database"));
  EXPECT_EQ(read_text(folder / "notes.txt"), notes);

  run_sql(folder.write("other.db", ""), "CREATE TABLE accounts (id)");
  EXPECT_THAT(fault("other.db"), HasSubstr("not a gst-npu gallery"));

  Gallery::open(folder / "newer.db", Access::create)->read();
  run_sql(folder / "newer.db", "PRAGMA user_version = 2");
  EXPECT_THAT(fault("newer.db"), HasSubstr("format version 2"));
}

}  // namespace
}  // namespace npu
