// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/gallery.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "npu/base/file.h"
#include "npu/gallery/database.h"
#include "npu/model/model.h"

namespace npu {
namespace {

static_assert(std::endian::native == std::endian::little, "embeddings are stored little-endian");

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

}  // namespace

void GalleryModel::require(const Model& model, const std::string& gallery) const {
  if (model.fingerprint == fingerprint) return;
  throw Error(
      "{} was made with the model {} (sha256 {:.12}), and embeddings from {} (sha256 {:.12}) "
      "cannot "
      "be compared with those. Use that model, or enrol everyone in a new gallery.",
      gallery, name, fingerprint, model.card.name, model.fingerprint);
}

Gallery::Gallery(std::string path, Access access) : path_(std::move(path)) {
  // SQLite would create the file readable by all, and gives its journal the file's permissions.
  // Only a new file is opened here: closing a descriptor drops the locks that this process has on a
  // file.
  if (access == Access::create) {
    const int created = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (created >= 0) close(created);
    if (created < 0 && errno != EEXIST) throw Error("cannot create {}: {}", path_, system_reason());
  }
  if (::access(path_.c_str(), R_OK) != 0) {
    throw Error("cannot open the gallery {}: {}", path_, system_reason());
  }
  // Readers open it for writing too where they may, to roll back what a killed writer left.
  database_ = std::make_unique<Database>(path_);
  if (check_format() || access == Access::read) return;

  Transaction transaction(*database_);
  if (!check_format()) {
    database_->execute(fmt::format("{} PRAGMA application_id = {}; PRAGMA user_version = {};",
                                   schema, application_id, version));
  }
  transaction.commit();
}

Gallery::~Gallery() = default;

/// Returns false for a file that is still blank.
bool Gallery::check_format() const {
  Statement header(*database_,
                   "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                   "FROM pragma_application_id, pragma_user_version");
  header.step();
  if (header.integer(0) == 0 && header.integer(2) == 0) return false;
  if (header.integer(0) != application_id) {
    throw Error("{} is an SQLite database, but not a gst-npu gallery", path_);
  }
  if (header.integer(1) > version) {
    throw Error("{} has format version {}, but this gst-npu reads up to {}. Upgrade it.", path_,
                header.integer(1), version);
  }
  return true;
}

std::optional<GalleryModel> Gallery::model() const {
  if (!check_format()) return std::nullopt;
  Statement row(*database_,
                "SELECT name, fingerprint FROM model WHERE EXISTS (SELECT 1 FROM faces)");
  if (!row.step()) return std::nullopt;
  return GalleryModel{row.bytes(0), row.bytes(1)};
}

std::vector<Face> Gallery::faces() const {
  std::vector<Face> all;
  if (!check_format()) return all;
  Statement rows(*database_, "SELECT name, source, embedding FROM faces ORDER BY name, id");
  while (rows.step()) {
    const std::string blob = rows.bytes(2);
    Face face{rows.bytes(0), rows.bytes(1), std::vector<float>(blob.size() / sizeof(float))};
    if (face.embedding.empty() || blob.size() % sizeof(float) != 0 ||
        (!all.empty() && face.embedding.size() != all[0].embedding.size())) {
      throw Error("{} is damaged: a face of {} has {} bytes", path_, face.name, blob.size());
    }
    std::memcpy(face.embedding.data(), blob.data(), blob.size());
    all.push_back(std::move(face));
  }
  return all;
}

bool Gallery::add(const std::string& name, const Embedding& embedding, const std::string& source) {
  check_name(name);
  Transaction transaction(*database_);
  if (const auto made_by = model()) {
    made_by->require(*embedding.model, path_);
  } else {
    database_->execute("DELETE FROM model");
    Statement(*database_, "INSERT INTO model VALUES (?, ?)")
        .bind(embedding.model->card.name)
        .bind(embedding.model->fingerprint)
        .step();
  }
  Statement(*database_,
            "INSERT INTO faces (name, source, embedding) SELECT ?1, ?2, ?3 "
            "WHERE NOT EXISTS (SELECT 1 FROM faces WHERE name = ?1 AND embedding = ?3)")
      .bind(name)
      .bind(source)
      .bind(std::as_bytes(std::span(embedding.values)))
      .step();
  const bool added = database_->changes() > 0;
  transaction.commit();
  return added;
}

int Gallery::remove(const std::string& name) {
  Statement(*database_, "DELETE FROM faces WHERE name = ?").bind(name).step();
  return database_->changes();
}

void check_name(const std::string& name) {
  const auto is_control = [](char letter) { return g_ascii_iscntrl(letter); };
  if (trim(name).empty() || std::ranges::any_of(name, is_control) ||
      !g_utf8_validate(name.data(), std::ssize(name), nullptr)) {
    throw Error("a name must be one line of UTF-8 text that is not blank");
  }
}

}  // namespace npu
