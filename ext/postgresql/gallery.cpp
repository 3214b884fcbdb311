// SPDX-License-Identifier: LGPL-2.1-or-later
// A gallery in PostgreSQL, which many cameras share.
#include "npu/gallery/gallery.h"

#include <glib.h>

#include <thread>

#include "connection.h"
#include "npu/base/clock.h"
#include "npu/base/modules.h"

namespace npu {
namespace {

// The trigger counts every change, including an administrator's. It runs before the change and
// locks the revision's row, so writers take turns and ids grow in commit order.
constexpr const char* schema = R"(
  CREATE TABLE gst_npu_gallery (
    version integer NOT NULL,
    revision bigint NOT NULL,
    model text NOT NULL,
    fingerprint text NOT NULL
  );
  INSERT INTO gst_npu_gallery VALUES (1, 0, '', '');
  CREATE TABLE gst_npu_faces (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    source text NOT NULL,
    added timestamptz NOT NULL DEFAULT now(),
    embedding bytea NOT NULL
  );
  CREATE INDEX ON gst_npu_faces (name);
  CREATE OR REPLACE FUNCTION gst_npu_count_change() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS
    'BEGIN UPDATE gst_npu_gallery SET revision = revision + 1; RETURN NULL; END';
  CREATE TRIGGER count_change BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON gst_npu_faces
    EXECUTE FUNCTION gst_npu_count_change();
)";

// The migration adds this table to those of an earlier release. Whoever may read faces may read it,
// and whoever may delete them may add to it.
constexpr const char* removals_schema = R"(
  DO $$
  DECLARE
    faces pg_class := (SELECT one FROM pg_class AS one WHERE oid = 'gst_npu_faces'::regclass);
    removals text := faces.relnamespace::regnamespace || '.gst_npu_removals';
    granted record;
  BEGIN
    EXECUTE format('CREATE TABLE %s (id text NOT NULL, name_sha256 text NOT NULL, time bigint NOT NULL)', removals);
    FOR granted IN SELECT * FROM aclexplode(coalesce(faces.relacl, acldefault('r', faces.relowner)))
        WHERE privilege_type IN ('SELECT', 'DELETE') LOOP
      EXECUTE format('GRANT %s ON %s TO %s', replace(granted.privilege_type, 'DELETE', 'INSERT'), removals,
                     CASE granted.grantee WHEN 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END);
    END LOOP;
  END $$
)";

class PostgresGallery : public Gallery {
 public:
  PostgresGallery(const std::string& address, Access access)
      : Gallery(address), server_(address, location()) {
    server_.begin("BEGIN");
    if (access == Access::create) server_.query("SELECT pg_advisory_xact_lock(1196314709)");
    if (access == Access::create && tables_id().empty()) {
      server_.execute(schema);
      if (!has_removals()) server_.execute(removals_schema);
    }
    server_.execute("COMMIT");
  }

  Revision revision() override {
    const std::string tables = tables_id();
    if (tables.empty()) return {};
    return {tables, server_.query("SELECT revision::text FROM gst_npu_gallery").integer(0, 0)};
  }

  int64_t count(int64_t until) override {
    const char* sql = "SELECT count(*)::text FROM gst_npu_faces WHERE id <= $1::text::bigint";
    return server_.query(sql, {std::to_string(until)}).integer(0, 0);
  }

  std::vector<Removal> removals() override {
    std::vector<Removal> found;
    if (!is_migrated()) return found;
    const Rows rows = server_.query("SELECT id, name_sha256, time::text FROM gst_npu_removals");
    for (int row = 0; row < rows.size(); ++row)
      found.push_back({rows.at(row, 0), rows.at(row, 1), rows.integer(row, 2)});
    return found;
  }

 private:
  Contents select(const Range& range) override {
    server_.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    Contents contents;
    if (!tables_id().empty()) {
      const Rows rows = server_.query(
          R"(SELECT name, source, to_char(added AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), id::text,
             CASE WHEN id > $1::text::bigint THEN embedding END FROM gst_npu_faces AS faces
             WHERE id > $2::text::bigint AND id <= $3::text::bigint ORDER BY faces.id LIMIT $4::text::bigint)",
          {std::to_string(range.known_until), std::to_string(range.after),
           std::to_string(range.until), std::to_string(range.limit)});
      for (int row = 0; row < rows.size(); ++row) {
        Face face{rows.at(row, 0), rows.at(row, 1), {}, rows.at(row, 2), rows.integer(row, 3)};
        if (face.id > range.known_until) set_embedding(face, rows.at(row, 4));
        contents.faces.push_back(std::move(face));
      }
      contents.model = model();
    }
    server_.execute("COMMIT");
    return contents;
  }

  std::vector<std::string> stored_names() override {
    server_.begin("BEGIN READ ONLY");
    std::vector<std::string> found;
    if (!tables_id().empty()) {
      const Rows rows = server_.query("SELECT DISTINCT name FROM gst_npu_faces");
      for (int row = 0; row < rows.size(); ++row) found.push_back(rows.at(row, 0));
    }
    server_.execute("COMMIT");
    return found;
  }

  bool is_migrated() override {
    server_.begin("BEGIN READ ONLY");
    const bool found = has_removals();
    server_.execute("COMMIT");
    return found;
  }

  bool apply(const GalleryMigration& migration) override {
    server_.begin("BEGIN");
    // Writers take turns, so only one adds the table.
    wait_for_other_writers();
    const Rows rights = server_.query(
        "SELECT has_schema_privilege(relnamespace, 'CREATE')::text,"
        " has_table_privilege(oid, 'UPDATE')::text FROM pg_class WHERE oid = "
        "'gst_npu_faces'::regclass");
    const bool may_create = rights.at(0, 0) == "true", may_rename = rights.at(0, 1) == "true";
    const bool creates = !has_removals(), renames = !migration.names.empty();
    if ((creates && !may_create) || (renames && !may_rename)) {
      server_.execute("ROLLBACK");
      return false;
    }
    if (creates) server_.execute(removals_schema);
    for (const auto& [stored, normal] : migration.names)
      server_.query("UPDATE gst_npu_faces SET name = $1 WHERE name = $2", {normal, stored});
    server_.query("UPDATE gst_npu_gallery SET fingerprint = $1 WHERE fingerprint = $2",
                  {migration.new_space, migration.old_space});
    server_.execute("COMMIT");
    return true;
  }

  int erase(const std::string& name, const Removal& record) override {
    server_.begin("BEGIN");
    const int erased = server_.query("DELETE FROM gst_npu_faces WHERE name = $1", {name}).changes();
    with_context("nobody is removed, since the removal cannot be recorded", [&] {
      server_.query("INSERT INTO gst_npu_removals VALUES ($1, $2, $3::text::bigint)",
                    {record.id, record.name_sha256, std::to_string(record.time)});
    });
    server_.execute("COMMIT");
    return erased;
  }

  bool has_removals() {
    return !server_.query("SELECT to_regclass('gst_npu_removals')::text").at(0, 0).empty();
  }

  int insert(const GalleryModel& embedder, std::span<const Face> faces) override {
    server_.begin("BEGIN");
    wait_for_other_writers();
    if (const auto known = model(); !known) {
      server_.query("UPDATE gst_npu_gallery SET model = $1, fingerprint = $2",
                    {embedder.name, embedder.space});
    } else if (known->space != embedder.space) {
      server_.execute("ROLLBACK");
      throw known->mismatch(embedder, location());
    }
    int added = 0;
    // Insert in batches, because each statement adds a version of the row that the trigger updates.
    constexpr size_t batch_size = 500;
    for (size_t first = 0; first < faces.size(); first += batch_size)
      added += insert_batch(faces.subspan(first, std::min(batch_size, faces.size() - first)));
    server_.execute("COMMIT");
    return added;
  }

  /// Another writer's large copy can hold the lock for minutes. Asking again and again keeps that
  /// apart from a server that has gone silent.
  void wait_for_other_writers() {
    using namespace std::chrono_literals;
    const Clock::time_point deadline = Clock::now() + 10min;
    while (server_.query("SELECT 1 FROM gst_npu_gallery FOR UPDATE SKIP LOCKED").size() == 0) {
      // This throws if the row is gone rather than locked.
      server_.query("SELECT version::text FROM gst_npu_gallery").at(0, 0);
      if (Clock::now() > deadline)
        throw Error(ErrorKind::write,
                    "another writer has kept the gallery {} locked for ten minutes", location());
      std::this_thread::sleep_for(50ms);
    }
  }

  int insert_batch(std::span<const Face> faces) {
    std::vector<std::string> values, rows;
    for (const Face& face : faces) {
      const size_t at = values.size();
      rows.push_back(fmt::format("({}, ${}::text, ${}::text, ${}::bytea, ${}::text)", at, at + 1,
                                 at + 2, at + 3, at + 4));
      // A file name may not be valid UTF-8, which the server requires.
      const Handle<char, g_free> source(g_utf8_make_valid(face.source.c_str(), -1));
      values.insert(values.end(), {face.name,
                                   source.get(),
                                   {reinterpret_cast<const char*>(face.embedding.data()),
                                    face.embedding.size() * sizeof(float)},
                                   face.added});
    }
    return server_
        .query(fmt::format(R"(INSERT INTO gst_npu_faces (name, source, embedding, added)
        SELECT name, source, embedding, coalesce(nullif(added, '')::timestamptz, now())
        FROM (VALUES {}) AS given (place, name, source, embedding, added)
        WHERE NOT EXISTS (SELECT FROM gst_npu_faces WHERE name = given.name AND embedding = given.embedding OFFSET 0)
        ORDER BY place)",
                           join(rows)),
               values)
        .changes();
  }

  /// Returns an id that changes when the tables are dropped or truncated. It is empty if there are
  /// no tables yet.
  std::string tables_id() {
    std::string table =
        server_.query("SELECT pg_relation_filenode(to_regclass('gst_npu_faces'))::text").at(0, 0);
    if (table.empty()) return table;
    check_version(server_.query("SELECT version::text FROM gst_npu_gallery").integer(0, 0));
    return table;
  }

  std::optional<GalleryModel> model() {
    const Rows row = server_.query(
        "SELECT model, fingerprint FROM gst_npu_gallery WHERE EXISTS (SELECT FROM gst_npu_faces)");
    return row.size() == 0 ? std::nullopt : std::optional(GalleryModel{row.at(0, 0), row.at(0, 1)});
  }

  Connection server_;
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::GalleryStore, npu::GalleryStoreOf<npu::PostgresGallery>, R"(
name: postgresql
kind: gallery
serves: [postgresql, postgres]
)")
