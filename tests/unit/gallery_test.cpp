// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/file.h"
#include "npu/gallery/database.h"
#include "npu/gallery/matcher.h"
#include "npu/model/model.h"
#include "support/expect.h"

namespace npu {
namespace {

using Access = Gallery::Access;

Embedding embedding(std::vector<float> values, const std::string& model = "first") {
  return {std::make_shared<Model>(Model{{.name = model}, "sum of " + model}), std::move(values)};
}

std::string name_of(const std::string& gallery, const Embedding& query) {
  Results results{.objects = {{.embeddings = {query}}}};
  Matcher(gallery).name(results, 0.7F);
  return results.objects[0].identity.value_or(Identity{"nobody"}).name;
}

TEST(Gallery, MatchesTheNearestOfEachPersonsPhotographs) {
  const Scratch folder;
  Gallery gallery(folder / "g.db", Access::create);
  EXPECT_EQ(name_of(folder / "g.db", embedding({1, 0, 0})), "nobody");
  EXPECT_TRUE(gallery.add("红'; --", embedding({1, 0, 0}), "a.jpg"));
  EXPECT_TRUE(gallery.add("红'; --", embedding({0, 1, 0}), "b.jpg"));
  EXPECT_FALSE(gallery.add("红'; --", embedding({0, 1, 0}), "b again.jpg"));
  EXPECT_TRUE(gallery.add("blue", embedding({0, 0.6F, 0.8F}), "c.jpg"));
  EXPECT_EQ(name_of(folder / "g.db", embedding({0, 1, 0})), "红'; --");
  EXPECT_EQ(name_of(folder / "g.db", embedding({0, 0.8F, 0.6F})), "blue");
  EXPECT_EQ(name_of(folder / "g.db", embedding({0.6F, 0, -0.8F})), "nobody");
}

TEST(Gallery, RefusesAnotherModelByName) {
  const Scratch folder;
  Gallery gallery(folder / "g.db", Access::create);
  gallery.add("red", embedding({1, 0}), "");
  const auto names_both = AllOf(HasSubstr("model first"), HasSubstr("from second"));
  EXPECT_THAT(fault_of([&] { gallery.add("blue", embedding({0, 1}, "second"), ""); }), names_both);
  EXPECT_THAT(fault_of([&] { name_of(folder / "g.db", embedding({1, 0}, "second")); }), names_both);
  EXPECT_EQ(gallery.faces().size(), 1U);
}

TEST(Gallery, IsItsOwnersAloneAndForgetsWhoIsRemoved) {
  const Scratch folder;
  Gallery gallery(folder / "g.db", Access::create);
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(folder / "g.db").permissions(),
            perms::owner_read | perms::owner_write);
  const Embedding secret = embedding({0.123F, 0.456F, 0.789F});
  const std::string bytes(reinterpret_cast<const char*>(secret.values.data()), 12);
  gallery.add("red", secret, "");
  EXPECT_THAT(read_start(folder / "g.db", 1 << 20), HasSubstr(bytes));
  EXPECT_EQ(gallery.remove("red"), 1);
  EXPECT_THAT(read_start(folder / "g.db", 1 << 20), testing::Not(HasSubstr(bytes)));
}

// Written out in full, so that a change to the format cannot change this file with it.
TEST(Gallery, OpensVersion1) {
  const Scratch folder;
  Database(folder.write("g.db", "")).execute(R"(
    PRAGMA application_id = 1196314709; PRAGMA user_version = 1;
    CREATE TABLE model (name TEXT NOT NULL, fingerprint TEXT NOT NULL);
    CREATE TABLE faces (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, source TEXT NOT NULL,
                        added TEXT NOT NULL, embedding BLOB NOT NULL);
    INSERT INTO model VALUES ('first', 'sum of first');
    INSERT INTO faces VALUES (1, 'red', 'a.jpg', '2026-01-31T08:00:00Z', x'0000803f00000000');)");
  EXPECT_EQ(name_of(folder / "g.db", embedding({1, 0})), "red");
}

TEST(Gallery, LeavesFilesThatAreNotItsOwnAlone) {
  const Scratch folder;
  const auto fault = [&](const char* name) {
    return fault_of([&] { Gallery(folder / name, Access::create).faces(); });
  };
  const std::string notes(200, 'x');
  folder.write("notes.txt", notes);
  EXPECT_THAT(fault("notes.txt"), HasSubstr("not a database"));
  EXPECT_EQ(read_text(folder / "notes.txt"), notes);

  Database(folder.write("other.db", "")).execute("CREATE TABLE accounts (id)");
  EXPECT_THAT(fault("other.db"), HasSubstr("not a gst-npu gallery"));

  Gallery(folder / "newer.db", Access::create).faces();
  Database(folder / "newer.db").execute("PRAGMA user_version = 2");
  EXPECT_THAT(fault("newer.db"), HasSubstr("format version 2"));
}

}  // namespace
}  // namespace npu
