// SPDX-License-Identifier: LGPL-2.1-or-later
// A gallery in PostgreSQL, which many cameras share.
#include "npu/gallery/gallery.h"

#include <glib.h>
#include <libpq-fe.h>

#include "npu/base/error.h"
#include "npu/base/handle.h"
#include "npu/base/log.h"
#include "npu/base/modules.h"
#include "npu/base/text.h"

namespace npu {
namespace {

// The trigger counts every change, an administrator's too. It comes first and locks its row, so
// writers take turns, and ids grow in the order of their commits.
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

class Rows {
 public:
  explicit Rows(PGresult* result) : result_(result) {}

  int size() const { return PQntuples(result_.get()); }
  /// Every column is asked for as text or bytea, whose binary forms are their bytes.
  std::string at(int row, int column) const {
    if (row >= size()) throw Error("the table gst_npu_gallery is empty");
    return {PQgetvalue(result_.get(), row, column),
            static_cast<size_t>(PQgetlength(result_.get(), row, column))};
  }
  int changes() const { return parse_number<int>(PQcmdTuples(result_.get())).value_or(0); }
  bool failed() const {
    return PQresultStatus(result_.get()) != PGRES_COMMAND_OK &&
           PQresultStatus(result_.get()) != PGRES_TUPLES_OK;
  }

 private:
  Handle<PGresult, PQclear> result_;
};

class PostgresGallery : public Gallery {
 public:
  PostgresGallery(std::string address, Access access)
      : address_(std::move(address)), name_(without_password(address_)) {
    // libpq's own message would quote the password.
    const size_t user = address_.find("://") + 3, host = address_.rfind('@');
    const bool unescaped = host != std::string::npos && address_.find_first_of("/@?", user) < host;
    if (unescaped ||
        !Handle<PQconninfoOption, PQconninfoFree>(PQconninfoParse(address_.c_str(), nullptr))) {
      throw Error(
          "the address of the gallery {} is malformed. Expected "
          "postgresql://USER@HOST:PORT/DATABASE, with any / ? or @ in a part percent-encoded.",
          name_);
    }
    start("BEGIN");
    if (access == Access::create) query("SELECT pg_advisory_xact_lock(1196314709)");
    if (access == Access::create && lineage().empty()) execute(schema);
    execute("COMMIT");
  }

  Contents read(bool brief) override {
    start("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    const std::string tables = lineage();
    Contents contents;
    if (!tables.empty()) {
      const std::string known =
          std::to_string(brief && tables == lineage_read_ ? last_id_read_ : 0);
      const Rows rows = query(
          R"(SELECT name, source, to_char(added AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), id::text,
             CASE WHEN id > $1::text::bigint THEN embedding END FROM gst_npu_faces AS faces ORDER BY faces.id)",
          {known});
      for (int row = 0; row < rows.size(); ++row) {
        Face face{rows.at(row, 0),
                  rows.at(row, 1),
                  {},
                  rows.at(row, 2),
                  parse_number<int64_t>(rows.at(row, 3)).value()};
        if (face.id > std::stoll(known)) set_embedding(face, rows.at(row, 4), name_);
        contents.faces.push_back(std::move(face));
      }
      contents.model = model();
    }
    execute("COMMIT");
    lineage_read_ = tables;
    last_id_read_ = contents.faces.empty() ? 0 : contents.faces.back().id;
    return contents;
  }

  std::string revision() override {
    const std::string tables = lineage();
    return tables.empty()
               ? ""
               : tables + " " + query("SELECT revision::text FROM gst_npu_gallery").at(0, 0);
  }

  int remove(const std::string& name) override {
    start("BEGIN");
    const int removed = lineage().empty()
                            ? 0
                            : query("DELETE FROM gst_npu_faces WHERE name = $1", {name}).changes();
    execute("COMMIT");
    return removed;
  }

 private:
  int insert(const GalleryModel& maker, std::span<const Face> faces) override {
    start("BEGIN");
    query("SELECT 1 FROM gst_npu_gallery FOR UPDATE");
    if (const auto known = model(); known && known->fingerprint != maker.fingerprint) {
      execute("ROLLBACK");
      known->require(maker, name_);
    }
    query("UPDATE gst_npu_gallery SET model = $1, fingerprint = $2",
          {maker.name, maker.fingerprint});
    int added = 0;
    // In batches: the trigger's row would pile up a version for each statement.
    for (; !faces.empty(); faces = faces.subspan(std::min<size_t>(faces.size(), 500)))
      added += insert_some(faces.first(std::min<size_t>(faces.size(), 500)));
    execute("COMMIT");
    return added;
  }

  int insert_some(std::span<const Face> faces) {
    std::vector<std::string> values, rows;
    for (const Face& face : faces) {
      const size_t at = values.size();
      rows.push_back(fmt::format("({}, ${}::text, ${}::text, ${}::bytea, ${}::text)", at, at + 1,
                                 at + 2, at + 3, at + 4));
      // A file's name need not be UTF-8, and the server takes nothing else.
      const Handle<char, g_free> source(g_utf8_make_valid(face.source.c_str(), -1));
      values.insert(values.end(), {face.name,
                                   source.get(),
                                   {reinterpret_cast<const char*>(face.embedding.data()),
                                    face.embedding.size() * sizeof(float)},
                                   face.added});
    }
    return query(fmt::format(R"(INSERT INTO gst_npu_faces (name, source, embedding, added)
        SELECT name, source, embedding, coalesce(nullif(added, '')::timestamptz, now())
        FROM (VALUES {}) AS given (place, name, source, embedding, added)
        WHERE NOT EXISTS (SELECT FROM gst_npu_faces WHERE name = given.name AND embedding = given.embedding OFFSET 0)
        ORDER BY place)",
                             join(rows)),
                 values)
        .changes();
  }

  /// Begins a transaction, on a new connection if the server has restarted since the last.
  void start(const char* begin) {
    if (connection_ && PQtransactionStatus(connection_.get()) == PQTRANS_IDLE &&
        !Rows(PQexec(connection_.get(), begin)).failed())
      return;
    // What the address says comes later, and so wins. A dead link is noticed in about ten seconds.
    const std::array<const char*, 8> keys{
        "connect_timeout",           "tcp_user_timeout", "keepalives_idle", "keepalives_interval",
        "fallback_application_name", "dbname",           "client_encoding"};
    const std::array<const char*, 8> values{"4",       "10000",          "5",   "2",
                                            "gst-npu", address_.c_str(), "UTF8"};
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
    if (PQstatus(connection_.get()) != CONNECTION_OK) fail();
    PQsetNoticeProcessor(
        connection_.get(), [](void*, const char* notice) { log(LogLevel::info, notice); }, nullptr);
    execute(begin);
  }

  /// What tells these tables from any that were dropped or truncated before. Empty if there are
  /// none yet.
  std::string lineage() {
    std::string table =
        query("SELECT pg_relation_filenode(to_regclass('gst_npu_faces'))::text").at(0, 0);
    if (table.empty()) return table;
    const std::string stored = query("SELECT version::text FROM gst_npu_gallery").at(0, 0);
    if (parse_number<int>(stored) > version) {
      throw Error("{} has format version {}, but this gst-npu reads up to {}. Upgrade it.", name_,
                  stored, version);
    }
    return table;
  }

  std::optional<GalleryModel> model() {
    const Rows row = query(
        "SELECT model, fingerprint FROM gst_npu_gallery WHERE EXISTS (SELECT FROM gst_npu_faces)");
    return row.size() == 0 ? std::nullopt : std::optional(GalleryModel{row.at(0, 0), row.at(0, 1)});
  }

  Rows query(const std::string& sql, const std::vector<std::string>& parameters = {}) {
    std::vector<const char*> values;
    std::vector<int> lengths;
    for (const std::string& parameter : parameters) {
      values.push_back(parameter.data());
      lengths.push_back(static_cast<int>(parameter.size()));
    }
    const std::vector<int> binary(values.size(), 1);
    Rows rows(PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                           values.data(), lengths.data(), binary.data(), 1));
    if (rows.failed()) fail();
    return rows;
  }

  void execute(const char* sql) {
    if (Rows(PQexec(connection_.get(), sql)).failed()) fail();
  }

  [[noreturn]] void fail() const {
    throw Error("cannot use the gallery {}: {}", name_,
                join(split(PQerrorMessage(connection_.get()), "\n"), " "));
  }

  std::string address_, name_;
  Handle<PGconn, PQfinish> connection_;
  std::string lineage_read_;
  int64_t last_id_read_ = 0;
};

class Postgres : public GalleryServer {
 public:
  std::unique_ptr<Gallery> connect(const std::string& address, Gallery::Access access) override {
    return std::make_unique<PostgresGallery>(address, access);
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(gallery, npu::Postgres)
