// SPDX-License-Identifier: LGPL-2.1-or-later
// A service's history as an SQLite file.
#include "npu/publish/history.h"

#include "database.h"
#include "npu/base/clock.h"
#include "npu/base/error.h"
#include "npu/base/modules.h"

namespace npu {
namespace {

/// "GNPH", in the file's header.
constexpr int history_id = 0x474E5048;

// The large columns come last, so that reading the others does not touch their pages.
constexpr const char* history_schema = R"(
  CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    camera TEXT NOT NULL,
    visit TEXT NOT NULL,
    person TEXT,
    time INTEGER NOT NULL,
    since INTEGER NOT NULL,
    json TEXT NOT NULL,
    blur TEXT NOT NULL,
    embedding TEXT,
    crop BLOB
  );
  CREATE INDEX events_by_camera ON events (camera, id);
  CREATE INDEX events_by_time ON events (time);
  CREATE INDEX events_by_visit ON events (visit);
  CREATE INDEX events_with_person ON events (camera, id, person) WHERE person IS NOT NULL;
  CREATE INDEX events_by_person ON events (person) WHERE person IS NOT NULL;
  CREATE TABLE people (
    name TEXT PRIMARY KEY,
    gallery TEXT NOT NULL DEFAULT ''
  );
  CREATE TABLE clips (
    camera TEXT NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    mp4 BLOB NOT NULL
  );
  CREATE INDEX clips_by_time ON clips (camera, stop, start);
  CREATE TABLE totals (
    camera TEXT NOT NULL,
    place TEXT NOT NULL,
    total TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (camera, place, total)
  );
)";

/// Of the clips that show an event, this is the one that goes on for longest.
constexpr const char* clip_of_event =
    "FROM clips WHERE clips.camera = events.camera AND stop BETWEEN time AND time + 600000"
    " AND start <= time ORDER BY stop DESC LIMIT 1";

std::span<const std::byte> as_blob(const std::string& bytes) {
  return std::as_bytes(std::span(bytes));
}

class HistoryFile : public History {
 public:
  explicit HistoryFile(const std::string& path) : database_(path, "history") {
    if (number("PRAGMA schema_version") == 0) {
      database_.execute(fmt::format(
          "PRAGMA auto_vacuum = FULL; BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = "
          "{}; COMMIT",
          history_schema, history_id, version));
    }
    if (number("PRAGMA application_id") != history_id)
      throw Error(ErrorKind::open_read, "{} is not a history of gst-npu", path);
    if (const int64_t found = number("PRAGMA user_version"); found > version) {
      throw Error(ErrorKind::open_read,
                  "{} is of version {}, and this gst-npu reads up to version {}. Upgrade it.", path,
                  found, version);
    }
    // Another program that reads the file must not hold up the service for long.
    database_.execute("PRAGMA busy_timeout = 200");
  }

  void add_events(std::span<const Event> events) override {
    Transaction transaction(database_);
    Statement insert(
        database_,
        "INSERT INTO events (camera, visit, person, time, since, json, blur, embedding, crop)"
        " VALUES (?, ?, nullif(?, ''), ?, ?, ?, ?, nullif(?, ''), nullif(?, x''))");
    Statement count(database_,
                    "INSERT INTO totals VALUES (?, ?, ?, 1)"
                    " ON CONFLICT (camera, place, total) DO UPDATE SET count = count + 1");
    for (const Event& event : events) {
      insert.reset().bind(event.camera).bind(event.visit).bind(event.person).bind(event.time);
      insert.bind(event.since).bind(event.json).bind(event.blur).bind(event.embedding);
      insert.bind(as_blob(event.crop)).step();
      if (!event.person.empty()) add_person(event.person);
      if (!event.total.empty())
        count.reset().bind(event.camera).bind(event.place).bind(event.total).step();
    }
    transaction.commit();
  }

  void add_clip(const Clip& clip) override {
    Statement row(database_, "INSERT INTO clips VALUES (?, ?, ?, ?)");
    row.bind(clip.camera).bind(clip.start).bind(clip.end).bind(as_blob(clip.bytes)).step();
  }

  std::vector<Entry> latest(const Query& query) override {
    const std::string sql = fmt::format(
        "SELECT id, camera, person, json, blur, length(crop), typeof(embedding) = 'text',"
        " (SELECT 1 {}) FROM events WHERE {} AND id < ? ORDER BY id DESC LIMIT ?",
        clip_of_event, query.camera.empty() ? "'' = ?" : "camera = ?");
    Statement row(database_, sql.c_str());
    row.bind(query.camera).bind(query.before).bind(query.most);
    std::vector<Entry> entries;
    while (row.step()) {
      entries.push_back({row.integer(0), row.bytes(1), row.bytes(2), row.bytes(3), row.bytes(4),
                         row.integer(5) > 0, row.integer(6) > 0, row.integer(7) > 0});
    }
    return entries;
  }

  std::string read(int64_t event, Part part) override {
    const std::string sql =
        fmt::format("SELECT {} FROM events WHERE id = ?",
                    part == Part::clip   ? fmt::format("(SELECT mp4 {})", clip_of_event)
                    : part == Part::crop ? "crop"
                                         : "embedding");
    Statement row(database_, sql.c_str());
    return row.bind(event).step() ? row.bytes(0) : "";
  }

  Summary summary(const std::string& camera) override {
    Summary summary;
    Statement totals(database_, "SELECT place, total, count FROM totals WHERE camera = ?");
    for (totals.bind(camera); totals.step();)
      summary.totals[totals.bytes(0)][totals.bytes(1)] = totals.integer(2);
    Statement person(database_,
                     "SELECT person FROM events INDEXED BY events_with_person"
                     " WHERE camera = ? AND person IS NOT NULL ORDER BY id DESC LIMIT 1");
    if (person.bind(camera).step()) summary.last_person = person.bytes(0);
    return summary;
  }

  void assign(int64_t event, const std::string& person) override {
    add_person(person);
    Statement(database_, "UPDATE events SET person = ? WHERE id = ?")
        .bind(person)
        .bind(event)
        .step();
  }

  std::map<std::string, std::string> people() override {
    std::map<std::string, std::string> people;
    for (Statement row(database_, "SELECT name, gallery FROM people"); row.step();)
      people[row.bytes(0)] = row.bytes(1);
    return people;
  }

  void note_gallery(const std::string& person, const std::string& gallery) override {
    Statement(database_, "UPDATE people SET gallery = ? WHERE name = ?")
        .bind(gallery)
        .bind(person)
        .step();
  }

  std::map<std::string, int64_t> forget(const std::string& person) override {
    Transaction transaction(database_);
    std::map<std::string, int64_t> last_seen;
    Statement row(database_,
                  "SELECT camera, max(time) FROM events WHERE person = ? GROUP BY camera");
    for (row.bind(person); row.step();) last_seen[row.bytes(0)] = row.integer(1);
    for (const char* sql :
         {"DELETE FROM clips WHERE rowid IN (SELECT clips.rowid FROM events JOIN clips USING "
          "(camera) WHERE visit IN (SELECT visit FROM events WHERE person = ?)"
          " AND stop BETWEEN since AND time + 600000 AND start <= time)",
          "DELETE FROM events WHERE visit IN (SELECT visit FROM events WHERE person = ?)",
          "DELETE FROM people WHERE name = ?"})
      Statement(database_, sql).bind(person).step();
    transaction.commit();
    return last_seen;
  }

  bool prune(int64_t time, int64_t bytes) override {
    bool has_erased = erase_before(time);
    const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(200);
    while (number("PRAGMA page_count") * number("PRAGMA page_size") > bytes &&
           Clock::now() < deadline) {
      // One step takes a hundred events or one clip, whichever is older.
      const int64_t step = number(
          "SELECT min(time) FROM (SELECT max(time) AS time FROM"
          " (SELECT time FROM events ORDER BY time LIMIT 100) UNION SELECT min(stop) FROM clips)");
      if (step == 0) break;
      has_erased |= erase_before(step + 1);
    }
    return has_erased;
  }

 private:
  int64_t number(const char* sql) {
    Statement row(database_, sql);
    row.step();
    return row.integer(0);
  }

  void add_person(const std::string& name) {
    Statement(database_, "INSERT OR IGNORE INTO people (name) VALUES (?)").bind(name).step();
  }

  /// Returns whether there was an event to erase.
  bool erase_before(int64_t time) {
    Statement(database_, "DELETE FROM clips WHERE stop < ?").bind(time).step();
    Statement(database_, "DELETE FROM events WHERE time < ?").bind(time).step();
    if (database_.changes() == 0) return false;
    database_.execute(
        "DELETE FROM people WHERE NOT EXISTS (SELECT 1 FROM events WHERE person = name)");
    return true;
  }

  Database database_;
};

class HistoryFiles : public HistoryStore {
 public:
  std::unique_ptr<History> open(const std::string& path) override {
    Database::create(path);
    return std::make_unique<HistoryFile>(path);
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::HistoryStore, npu::HistoryFiles, R"(
name: sqlite-history
kind: history
)")
