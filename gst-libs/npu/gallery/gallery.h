// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "npu/base/error.h"
#include "npu/base/log.h"
#include "npu/results/results.h"

namespace npu {

/// The model that made a gallery's embeddings.
struct GalleryModel {
  std::string name;
  std::string space;  ///< A gallery stores this in its `fingerprint` column.

  static GalleryModel of(const Model& model);
  /// Whether the model's embeddings can be compared with the gallery's: it has the same space, or
  /// the very weights that made the gallery.
  bool accepts(const Model& model) const;
  /// Whether `space` is the model's hash as release 0.1.0 made it, without its external data files.
  bool is_old_hash_of(const Model& model) const;
  /// Returns the first embedding that is comparable with this gallery's, or null.
  const Embedding* find_in(std::span<const Embedding> embeddings) const;
  /// The error for embeddings of another model. It names both.
  Error mismatch(const GalleryModel& other, const std::string& gallery) const;
};

struct Face {
  std::string name;
  std::string source;  ///< The photograph it came from.
  std::vector<float> embedding;
  std::string added;  ///< UTC, as 2026-01-31T08:00:00Z. Empty means the current time.
  int64_t id = 0;     ///< Assigned by the gallery, and never reused.
};

/// The record that a user removed somebody. A gallery that was only replaced has no such record.
struct Removal {
  std::string id;           ///< Random, so that it is unique among all galleries.
  std::string name_sha256;  ///< Of the name in its normal form.
  int64_t time = 0;         ///< Milliseconds since 1970.
};

/// What brings a gallery of release 0.1.0 or 0.2.0 up to date. It also adds the table of removals,
/// which marks a gallery as migrated. The format's version stays, so those releases can still read
/// it.
struct GalleryMigration {
  std::map<std::string, std::string> names;  ///< From the stored form to the normal form.
  std::string old_space, new_space;          ///< Both are empty if the space stays.
};

/// The enrolled people, with any number of faces for each name. docs/gallery.md has the formats.
class Gallery {
 public:
  static constexpr int version = 1;

  enum class Access { read, write, create };
  struct Contents {
    std::optional<GalleryModel> model;  ///< Unset while the gallery has no faces.
    std::vector<Face> faces;            ///< In the order of their ids.
  };

  /// Which faces to read: the first `limit` of those whose id is above `after` and at most `until`.
  struct Range {
    static constexpr int64_t lowest = std::numeric_limits<int64_t>::min(),
                             highest = std::numeric_limits<int64_t>::max();

    int64_t after = lowest, until = highest, limit = highest;
    /// The reader has the embeddings up to this id, so a server need not send them.
    int64_t known_until = lowest;
  };
  /// It changes whenever the gallery does.
  struct Revision {
    /// Identifies the file or the tables. Empty for a server that has no gallery yet.
    std::string store;
    int64_t writes = 0;  ///< How often the store has been written to.
    std::string stamp;   ///< Any other sign of a change.

    bool operator==(const Revision&) const = default;
  };

  /// `location` is a file or a postgresql:// address. Only the owner can read a new file.
  static std::unique_ptr<Gallery> open(const std::string& location, Access access);
  virtual ~Gallery() = default;

  /// The file or address, without its secrets.
  const std::string& location() const { return location_; }

  /// These two return a consistent snapshot. Reading never migrates what is stored.
  Contents read(const Range& range);
  Contents read() { return read(Range()); }
  /// This is cheap.
  virtual Revision revision() = 0;
  /// How many faces have an id of at most `until`.
  virtual int64_t count(int64_t until) = 0;
  /// Everybody's name, in its normal form.
  std::set<std::string> names();
  /// Returns how many faces the person had. If there were any, it records the removal.
  int remove(const std::string& name);
  virtual std::vector<Removal> removals() = 0;

  /// Stores faces as they are, for copying a gallery; enrol() is for new ones. It adds all or none,
  /// and returns how many were new. Throws if the gallery has another space.
  int add(const GalleryModel& model, std::span<const Face> faces);

  /// Normalises the stored names and makes the given change of space, in one transaction. Returns
  /// false, and changes nothing, if the user lacks the rights.
  bool migrate(GalleryMigration migration = {}) {
    return migrate(stored_names(), std::move(migration));
  }

 protected:
  explicit Gallery(const std::string& file_or_address)
      : location_(without_secrets(file_or_address)) {}

  virtual Contents select(const Range& range) = 0;
  /// Each name once, as it is stored.
  virtual std::vector<std::string> stored_names() = 0;
  /// Erases the person's faces and stores the record, in one transaction.
  virtual int erase(const std::string& name, const Removal& record) = 0;
  /// Skips an embedding that the person already has.
  virtual int insert(const GalleryModel& model, std::span<const Face> faces) = 0;
  virtual bool is_migrated() = 0;
  /// Returns false if the user lacks the rights.
  virtual bool apply(const GalleryMigration& migration) = 0;

  /// Throws if the format's stored version is newer than `version`.
  void check_version(int64_t stored) const;
  /// Sets the embedding from little-endian float32. Throws if the number of bytes is invalid.
  void set_embedding(Face& face, std::string_view bytes) const;

 private:
  bool migrate(const std::vector<std::string>& stored, GalleryMigration migration);

  std::string location_;
};

/// The interface of a module that keeps galleries. It serves URI schemes, or `file` for paths.
class GalleryStore {
 public:
  static constexpr const char* module_kind = "gallery";

  virtual ~GalleryStore() = default;
  virtual std::unique_ptr<Gallery> open(const std::string& location, Gallery::Access access) = 0;
};

/// The store of a class of gallery, which is constructed from open()'s arguments.
template <class Class>
class GalleryStoreOf : public GalleryStore {
  std::unique_ptr<Gallery> open(const std::string& location, Gallery::Access access) override {
    return std::make_unique<Class>(location, access);
  }
};

/// Whether the location is a server's address rather than a file's path.
bool is_server_address(const std::string& location);

/// Throws if no module serves the location.
std::unique_ptr<GalleryStore> store_for(const std::string& location);

/// The name in Unicode's form NFC. Keyboards give that form, but folders from macOS have another.
std::string normal_name(const std::string& name);

/// Throws unless `name` is one line of UTF-8 that is not blank.
void check_name(const std::string& name);

}  // namespace npu
