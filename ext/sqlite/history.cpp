// SPDX-License-Identifier: LGPL-2.1-or-later
// A service's history as an SQLite file.
#include "npu/publish/history.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "database.h"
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

// The first write adds these, which need room: a history on a full disk must open without them.
// An epoch is a run of events whose times are `skew` ahead of the service's running time.
constexpr const char* tables_added_later = R"(
  CREATE TABLE IF NOT EXISTS epochs (first_event INTEGER PRIMARY KEY, skew INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS removals (id TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS occupancy (
    camera TEXT NOT NULL,
    zone TEXT NOT NULL,
    count INTEGER NOT NULL
  );
  CREATE TABLE IF NOT EXISTS clock (
    time INTEGER NOT NULL,
    running_time INTEGER NOT NULL,
    first_steady_event INTEGER NOT NULL
  );
)";

/// An event reaches the history some time after its frame. A skew that differs by fewer
/// milliseconds begins no epoch.
constexpr int64_t skew_tolerance = 10'000;

/// The rows that one step of pruning takes. The journal of a step on a full disk fits the reserve.
constexpr int64_t expiry_batch_rows = 1000, size_limit_batch_rows = 100, full_disk_batch_rows = 8;
constexpr off_t reserve_bytes = 512 << 10;

/// Of the clips that show an event, this is the one that goes on for longest.
constexpr const char* clip_of_event =
    "FROM clips WHERE clips.camera = events.camera AND stop BETWEEN time AND time + 600000"
    " AND start <= time ORDER BY stop DESC LIMIT 1";

std::span<const std::byte> as_blob(const std::string& bytes) {
  return std::as_bytes(std::span(bytes));
}

class HistoryFile : public History {
 public:
  explicit HistoryFile(const std::string& path)
      : database_(path, "history"), reserve_(path + "-reserve") {
    if (database_.number("PRAGMA schema_version") == 0) {
      database_.execute(fmt::format(
          "PRAGMA auto_vacuum = FULL; BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = "
          "{}; COMMIT",
          history_schema, history_id, version));
    }
    if (database_.number("PRAGMA application_id") != history_id)
      throw Error(ErrorKind::open_read, "{} is not a history of gst-npu", path);
    if (const int64_t found = database_.number("PRAGMA user_version"); found > version) {
      throw Error(ErrorKind::open_read,
                  "{} is of version {}, and this gst-npu reads up to version {}. Upgrade it.", path,
                  found, version);
    }
    // Another program that reads the file must not hold up the service for long.
    database_.execute("PRAGMA busy_timeout = 200; PRAGMA temp_store = MEMORY");
    keep_reserve();
  }

  void add_events(std::span<const Event> events) override {
    Transaction transaction(database_);
    database_.execute(tables_added_later);
    int64_t skew = database_.number("SELECT skew FROM epochs ORDER BY first_event DESC LIMIT 1");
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
      if (std::abs(event.time - event.service_time - skew) > skew_tolerance) {
        skew = event.time - event.service_time;
        Statement(database_, "INSERT INTO epochs VALUES (last_insert_rowid(), ?)")
            .bind(skew)
            .step();
      }
      if (!event.person.empty()) add_person(event.person);
      if (!event.total.empty())
        count.reset().bind(event.camera).bind(event.place).bind(event.total).step();
    }
    transaction.commit();
    keep_reserve();
  }

  void add_clip(const Clip& clip) override {
    Statement row(database_, "INSERT INTO clips VALUES (?, ?, ?, ?)");
    row.bind(clip.span.camera).bind(clip.span.start).bind(clip.span.end);
    row.bind(as_blob(clip.bytes)).step();
  }

  std::vector<Entry> latest(const Query& query) override {
    const std::string sql = fmt::format(
        "SELECT id, camera, visit, person, json, blur, length(crop), typeof(embedding) = 'text',"
        " (SELECT 1 {}) FROM events WHERE {} AND id < ? ORDER BY id DESC LIMIT ?",
        clip_of_event, query.camera.empty() ? "'' = ?" : "camera = ?");
    Statement row(database_, sql.c_str());
    row.bind(query.camera).bind(query.before).bind(query.limit);
    std::vector<Entry> entries;
    while (row.step()) {
      entries.push_back({row.integer(0), row.bytes(1), row.bytes(2), row.bytes(3), row.bytes(4),
                         row.bytes(5), row.integer(6) > 0, row.integer(7) > 0, row.integer(8) > 0});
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
    Summary summary{.is_known = true};
    Statement totals(database_, "SELECT place, total, count FROM totals WHERE camera = ?");
    for (totals.bind(camera); totals.step();)
      summary.totals[totals.bytes(0)][totals.bytes(1)] = totals.integer(2);
    Statement person(database_,
                     "SELECT person FROM events INDEXED BY events_with_person"
                     " WHERE camera = ? AND person IS NOT NULL ORDER BY id DESC LIMIT 1");
    if (person.bind(camera).step()) summary.last_person = person.bytes(0);
    if (!database_.has_table("occupancy")) return summary;
    Statement zones(database_, "SELECT zone, count FROM occupancy WHERE camera = ?");
    for (zones.bind(camera); zones.step();) {
      summary.occupancy[zones.bytes(0)] =
          static_cast<int>(std::clamp<int64_t>(zones.integer(1), 0, max_occupancy));
    }
    return summary;
  }

  void set_occupancy(const std::string& camera, const Occupancy& occupancy) override {
    Transaction transaction(database_);
    database_.execute(tables_added_later);
    Statement(database_, "DELETE FROM occupancy WHERE camera = ?").bind(camera).step();
    Statement row(database_, "INSERT INTO occupancy VALUES (?, ?, ?)");
    for (const auto& [zone, count] : occupancy)
      row.reset().bind(camera).bind(zone).bind(int64_t{count}).step();
    transaction.commit();
  }

  void assign(int64_t event, const std::string& person) override {
    add_person(person);
    Statement(database_, "UPDATE events SET person = ? WHERE id = ?")
        .bind(person)
        .bind(event)
        .step();
  }

  std::vector<std::string> people() override {
    return texts(Statement(database_, "SELECT DISTINCT person FROM events WHERE person NOT NULL"));
  }

  std::vector<std::string> visits_of(const std::string& person, int64_t time) override {
    Statement rows(database_, "SELECT DISTINCT visit FROM events WHERE person = ? AND since <= ?");
    return texts(std::move(rows.bind(person).bind(time)));
  }

  std::set<std::string> removals() override {
    if (!database_.has_table("removals")) return {};
    const std::vector<std::string> ids = texts(Statement(database_, "SELECT id FROM removals"));
    return {ids.begin(), ids.end()};
  }

  void add_removals(std::span<const std::string> ids) override {
    Transaction transaction(database_);
    database_.execute(tables_added_later);
    Statement row(database_, "INSERT OR IGNORE INTO removals VALUES (?)");
    for (const std::string& id : ids) row.reset().bind(id).step();
    transaction.commit();
  }

  std::optional<ClockRecord> clock() override {
    Statement row(database_, database_.has_table("clock") && database_.number("SELECT 1 FROM clock")
                                 ? "SELECT time, running_time, first_steady_event FROM clock"
                                 : "SELECT time, time, 0 FROM events ORDER BY id DESC LIMIT 1");
    if (!row.step()) return std::nullopt;
    return ClockRecord{row.integer(0), row.integer(1), row.integer(2)};
  }

  void set_clock(const ClockRecord& record) override {
    Transaction transaction(database_);
    database_.execute(tables_added_later);
    Statement row(database_,
                  "REPLACE INTO clock (rowid, time, running_time, first_steady_event)"
                  " VALUES (1, ?, ?, ?)");
    row.bind(record.time).bind(record.service_time).bind(record.first_steady_event).step();
    transaction.commit();
  }

  std::vector<Span> forget(std::span<const std::string> visits) override {
    std::vector<Span> spans;
    erase(1, [&](int64_t) {
      for (const std::string& visit : visits) {
        Statement when(database_,
                       "SELECT camera, min(since), max(time) FROM events WHERE visit = ?"
                       " GROUP BY camera");
        for (when.bind(visit); when.step();)
          spans.push_back({when.bytes(0), when.integer(1), when.integer(2)});
        for (const char* sql :
             {"DELETE FROM clips WHERE rowid IN (SELECT clips.rowid FROM events JOIN clips USING"
              " (camera) WHERE visit = ? AND stop BETWEEN since AND time + 600000 AND start <= "
              "time)",
              "DELETE FROM events WHERE visit = ?"})
          Statement(database_, sql).bind(visit).step();
      }
    });
    return spans;
  }

  bool prune(const Expiry& expiry, int64_t bytes) override {
    for (const EventRange& range : expired_ranges(expiry)) {
      if (erase_expired(range)) return true;
    }
    constexpr const char* empty_epochs =
        "WHERE first_event < (SELECT max(first_event) FROM epochs"
        " WHERE first_event <= (SELECT min(id) FROM events))";
    if (database_.has_table("epochs") && erase_rows("epochs", empty_epochs, expiry_batch_rows))
      return true;
    if (database_.number("PRAGMA page_count") * database_.number("PRAGMA page_size") <= bytes)
      return false;
    return erase_rows("clips", "ORDER BY rowid", 1) || erase_oldest_crops() ||
           erase_rows("events", "ORDER BY id", size_limit_batch_rows);
  }

 private:
  /// The events with an id from `first` to `last`, and a time before `time`.
  struct EventRange {
    int64_t first, last, time;
  };

  static std::vector<std::string> texts(Statement rows) {
    std::vector<std::string> found;
    while (rows.step()) found.push_back(rows.bytes(0));
    return found;
  }

  void add_person(const std::string& name) {
    Statement(database_, "INSERT OR IGNORE INTO people (name) VALUES (?)").bind(name).step();
  }

  std::vector<EventRange> expired_ranges(const Expiry& expiry) {
    std::vector<EventRange> ranges{{expiry.first_steady_event, INT64_MAX, expiry.time},
                                   {0, INT64_MAX, expiry.service_time}};
    if (!database_.has_table("epochs")) return ranges;
    for (Statement epoch(database_, "SELECT first_event, skew FROM epochs ORDER BY first_event");
         epoch.step();) {
      ranges.back().last = epoch.integer(0) - 1;
      ranges.push_back({epoch.integer(0), INT64_MAX, expiry.service_time + epoch.integer(1)});
    }
    return ranges;
  }

  /// A clip goes once no event is left that it shows.
  bool erase_expired(const EventRange& range) {
    return erase_rows(
               "events",
               fmt::format("INDEXED BY events_by_time WHERE time < {} AND id BETWEEN {} AND {}",
                           range.time, range.first, range.last),
               expiry_batch_rows) ||
           erase_rows("clips",
                      fmt::format("INDEXED BY clips_by_time WHERE stop < {} AND NOT EXISTS (SELECT "
                                  "1 FROM events INDEXED BY events_by_time"
                                  " WHERE time BETWEEN start AND stop AND camera = clips.camera)",
                                  range.time),
                      1);
  }

  /// Erases the first `limit` rows that the clauses choose. Returns whether there were any.
  bool erase_rows(const char* table, const std::string& clauses, int64_t limit) {
    const std::string chosen = fmt::format("SELECT rowid FROM {} {} LIMIT", table, clauses);
    if (database_.number((chosen + " 1").c_str()) == 0) return false;
    erase(limit, [&](int64_t rows) {
      database_.execute(fmt::format("DELETE FROM {} WHERE rowid IN ({} {})", table, chosen, rows));
    });
    return true;
  }

  /// The events are written anew, since an UPDATE would leave their pages nearly empty.
  bool erase_oldest_crops() {
    constexpr const char* columns = "id, camera, visit, person, time, since, json, blur";
    const std::string next = fmt::format(
        "SELECT id FROM events WHERE id >= {} AND (length(crop) OR typeof(embedding) = 'text')"
        " ORDER BY id LIMIT 1",
        first_crop_);
    const int64_t first = database_.number(next.c_str());
    first_crop_ = first > 0 ? first : database_.number("SELECT max(id) FROM events");
    if (first == 0) return false;
    erase(size_limit_batch_rows, [&](int64_t rows) {
      database_.execute(fmt::format(
          "CREATE TEMP TABLE bare AS SELECT {0} FROM events WHERE id >= {1} ORDER BY id LIMIT {2};"
          "DELETE FROM events WHERE id IN (SELECT id FROM bare);"
          "INSERT INTO events ({0}) SELECT * FROM bare; DROP TABLE bare",
          columns, first, rows));
    });
    return true;
  }

  /// Runs `work` in a transaction, and tells it how many rows to take. Even erasing needs room for
  /// SQLite's journal. A full disk gets that from the reserve, and if another program takes that
  /// too, one small step has its journal in memory.
  void erase(int64_t rows, const std::function<void(int64_t)>& work) {
    const auto fits = [&](int64_t limit) {
      try {
        commit_erasure(limit, work);
        return true;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::no_space) throw;
        return false;
      }
    };
    if (fits(rows)) return;
    rows = std::min(rows, full_disk_batch_rows);
    unlink(reserve_.c_str());
    if (fits(rows)) return;
    database_.execute("PRAGMA journal_mode = MEMORY");
    commit_erasure(rows, work);
    database_.execute("PRAGMA journal_mode = DELETE");
  }

  void commit_erasure(int64_t rows, const std::function<void(int64_t)>& work) {
    Transaction transaction(database_);
    work(rows);
    database_.execute(
        "DELETE FROM people WHERE NOT EXISTS (SELECT 1 FROM events WHERE person = name)");
    transaction.commit();
  }

  /// The reserve never takes the last of the disk.
  void keep_reserve() const {
    std::error_code ignored;
    if (std::filesystem::exists(reserve_, ignored) ||
        std::filesystem::space(std::filesystem::absolute(reserve_).parent_path(), ignored)
                .available < 2 * reserve_bytes)
      return;
    const int file = open(reserve_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) return;
    if (posix_fallocate(file, 0, reserve_bytes) != 0) unlink(reserve_.c_str());
    close(file);
  }

  Database database_;
  const std::string reserve_;  ///< A file that only holds room.
  int64_t first_crop_ = 0;     ///< No event before this one has a crop.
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
