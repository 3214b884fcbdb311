// SPDX-License-Identifier: LGPL-2.1-or-later
// A gallery as an SQLite file.
#include "npu/gallery/gallery.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "database.h"
#include "npu/base/error.h"
#include "npu/base/file.h"
#include "npu/base/modules.h"

namespace npu {
namespace {

/// "GNPU", in the file's header.
constexpr int application_id = 0x474E5055;

constexpr const char* schema = R"(
  CREATE TABLE model (
    name TEXT NOT NULL,
    fingerprint TEXT NOT NULL
  );
  CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    added TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    embedding BLOB NOT NULL
  );
  CREATE INDEX faces_by_name ON faces (name);
)";

/// The migration adds this table to a gallery of an earlier release.
constexpr const char* removals_schema = R"(
  CREATE TABLE IF NOT EXISTS removals (
    id TEXT NOT NULL,
    name_sha256 TEXT NOT NULL,
    time INTEGER NOT NULL
  );
)";

/// A new file often gets the inode of one that was just deleted, but has another time of birth.
std::string identity_of([[maybe_unused]] const std::string& path, const struct stat& status) {
#ifdef STATX_BTIME
  struct statx more{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &more) == 0 && (more.stx_mask & STATX_BTIME))
    return fmt::format("{} {}.{}", status.st_ino, +more.stx_btime.tv_sec, +more.stx_btime.tv_nsec);
#endif
  return std::to_string(status.st_ino);
}

class GalleryFile : public Gallery {
 public:
  GalleryFile(const std::string& path, Access access) : Gallery(path), path_(path) {
    if (access == Access::create) Database::create(path_);
    reopen_if_replaced();
    if (check_format() || access == Access::read) return;
    Transaction transaction(*database_);
    if (!check_format()) {
      database_->execute(fmt::format("{} {} PRAGMA application_id = {}; PRAGMA user_version = {};",
                                     schema, removals_schema, application_id, version));
    }
    transaction.commit();
  }

  Revision revision() override {
    reopen_if_replaced();
    // Two commits can have the same modification time, and a file that another program has put in
    // WAL mode does not count them.
    Statement changes(*database_, "PRAGMA data_version");
    changes.step();
    return {identity_, database_->commits(), stamp_ + changes.bytes(0)};
  }

  int64_t count(int64_t until) override {
    // SQLite counts a whole table from its smallest index, without reading the embeddings.
    Statement row(
        *database_,
        "SELECT (SELECT count(*) FROM faces) - (SELECT count(*) FROM faces WHERE id > ?)");
    row.bind(until).step();
    return row.integer(0);
  }

  std::vector<Removal> removals() override {
    std::vector<Removal> found;
    if (!is_migrated()) return found;
    for (Statement rows(*database_, "SELECT id, name_sha256, time FROM removals"); rows.step();)
      found.push_back({rows.bytes(0), rows.bytes(1), rows.integer(2)});
    return found;
  }

 private:
  Contents select(const Range& range) override {
    reopen_if_replaced();
    const Transaction snapshot(*database_, "BEGIN");
    if (!check_format()) return {};
    Contents contents{model()};
    Statement rows(*database_,
                   "SELECT name, source, added, id, embedding FROM faces "
                   "WHERE id > ? AND id <= ? ORDER BY id LIMIT ?");
    rows.bind(range.after).bind(range.until).bind(range.limit);
    while (rows.step()) {
      contents.faces.push_back({rows.bytes(0), rows.bytes(1), {}, rows.bytes(2), rows.integer(3)});
      set_embedding(contents.faces.back(), rows.bytes(4));
    }
    return contents;
  }

  std::vector<std::string> stored_names() override {
    reopen_if_replaced();
    std::vector<std::string> found;
    if (!check_format()) return found;
    for (Statement rows(*database_, "SELECT DISTINCT name FROM faces"); rows.step();)
      found.push_back(rows.bytes(0));
    return found;
  }

  bool is_migrated() override {
    reopen_if_replaced();
    return check_format() && database_->has_table("removals");
  }

  bool apply(const GalleryMigration& migration) override {
    Transaction transaction(*database_);
    if (!check_format()) return true;
    database_->execute(removals_schema);
    Statement rename(*database_, "UPDATE faces SET name = ? WHERE name = ?");
    for (const auto& [stored, normal] : migration.names)
      rename.reset().bind(normal).bind(stored).step();
    Statement space(*database_, "UPDATE model SET fingerprint = ? WHERE fingerprint = ?");
    space.bind(migration.new_space).bind(migration.old_space).step();
    transaction.commit();
    return true;
  }

  int erase(const std::string& name, const Removal& record) override {
    Transaction transaction(*database_);
    Statement(*database_, "DELETE FROM faces WHERE name = ?").bind(name).step();
    const int erased = database_->changes();
    Statement row(*database_, "INSERT INTO removals VALUES (?, ?, ?)");
    row.bind(record.id).bind(record.name_sha256).bind(record.time).step();
    transaction.commit();
    return erased;
  }

  int insert(const GalleryModel& embedder, std::span<const Face> faces) override {
    reopen_if_replaced();
    Transaction transaction(*database_);
    if (const auto known = model()) {
      if (known->space != embedder.space) throw known->mismatch(embedder, path_);
    } else {
      database_->execute("DELETE FROM model");
      Statement(*database_, "INSERT INTO model VALUES (?, ?)")
          .bind(embedder.name)
          .bind(embedder.space)
          .step();
    }
    Statement insertion(
        *database_,
        "INSERT INTO faces (name, source, embedding, added) "
        "SELECT ?1, ?2, ?3, coalesce(nullif(?4, ''), strftime('%Y-%m-%dT%H:%M:%SZ', 'now')) "
        "WHERE NOT EXISTS (SELECT 1 FROM faces WHERE name = ?1 AND embedding = ?3)");
    int added = 0;
    for (const Face& face : faces) {
      insertion.reset()
          .bind(face.name)
          .bind(face.source)
          .bind(std::as_bytes(std::span(face.embedding)))
          .bind(face.added)
          .step();
      added += database_->changes();
    }
    transaction.commit();
    return added;
  }

  /// Opens the file again if it has changed, since another file may have replaced it.
  void reopen_if_replaced() {
    struct stat status{};
    if (stat(path_.c_str(), &status) != 0 || access(path_.c_str(), R_OK) != 0) {
      throw errno_error(ErrorKind::open_read, "cannot open the gallery " + path_);
    }
    const std::string stamp =
        fmt::format("{} {}.{} ", status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (stamp == stamp_) return;
    // Readers also open the file for writing if they can, to roll back the work of a killed writer.
    database_ = std::make_unique<Database>(path_, "gallery");
    stamp_ = stamp;
    identity_ = identity_of(path_, status);
  }

  /// Returns false for a file that is still blank.
  bool check_format() const {
    Statement header(*database_,
                     "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                     "FROM pragma_application_id, pragma_user_version");
    header.step();
    if (header.integer(0) == 0 && header.integer(2) == 0) return false;
    if (header.integer(0) != application_id)
      throw Error(ErrorKind::open_read, "{} is an SQLite database, but not a gst-npu gallery",
                  path_);
    check_version(header.integer(1));
    return true;
  }

  std::optional<GalleryModel> model() const {
    Statement row(*database_,
                  "SELECT name, fingerprint FROM model WHERE EXISTS (SELECT 1 FROM faces)");
    if (!row.step()) return std::nullopt;
    return GalleryModel{row.bytes(0), row.bytes(1)};
  }

  std::string path_, identity_, stamp_;
  std::unique_ptr<Database> database_;
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::GalleryStore, npu::GalleryStoreOf<npu::GalleryFile>, R"(
name: sqlite
kind: gallery
serves: [file]
)")
