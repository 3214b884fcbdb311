// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "npu/results/results.h"

namespace npu {

/// The model that made a gallery's embeddings, or one whose embeddings are to be compared with
/// them.
struct GalleryModel {
  std::string name;
  std::string space;  ///< A gallery stores this in its `fingerprint` column.
  /// Other values under which galleries of this model may have been stored. See Model.
  std::string weights_hash, file_hash;

  static GalleryModel of(const Model& model);
  /// Whether the embeddings of `other` can be compared with those of this gallery.
  bool accepts(const GalleryModel& other) const;
  bool accepts(const Model& other) const;
  /// The first of an object's embeddings that it accepts, or null.
  const Embedding* find_in(std::span<const Embedding> embeddings) const;
  /// Throws, naming both models, unless it accepts `other`.
  void require(const GalleryModel& other, const std::string& gallery) const;
};

struct Face {
  std::string name;
  std::string source;  ///< The photograph it came from.
  std::vector<float> embedding;
  std::string added;  ///< UTC, as 2026-01-31T08:00:00Z. Empty is now.
  int64_t id = 0;     ///< The gallery gives it, and never gives it again.
};

/// Who is known, with any number of faces for each name. docs/gallery.md has the formats.
class Gallery {
 public:
  static constexpr int version = 1;

  enum class Access { read, write, create };
  struct Contents {
    std::optional<GalleryModel> model;  ///< None while it has no faces.
    std::vector<Face> faces;            ///< In the order of their ids.
  };

  /// `location` is a file, which if new is its owner's alone, or a postgresql:// address.
  static std::unique_ptr<Gallery> open(const std::string& location, Access access);
  virtual ~Gallery() = default;

  /// As it was at one moment. Faces that this object's last read gave may come with no embedding if
  /// `brief`.
  virtual Contents read(bool brief = false) = 0;
  /// Quick to get, and differs after any change. Empty for a server that has no gallery yet.
  virtual std::string revision() = 0;
  /// Returns how many faces the person had.
  virtual int remove(const std::string& name) = 0;

  /// All or none. Returns how many were new: a person may have that very embedding. Throws for
  /// another model's.
  int add(const GalleryModel& model, std::span<const Face> faces);
  bool add(const std::string& name, const Embedding& embedding, const std::string& source);

 protected:
  virtual int insert(const GalleryModel& model, std::span<const Face> faces) = 0;
  /// From little-endian float32. Throws for what no embedding can be.
  static void set_embedding(Face& face, std::string_view bytes, const std::string& gallery);
};

/// The interface of a module that keeps galleries. It serves URI schemes, or `file` for paths.
class GalleryStore {
 public:
  static constexpr const char* module_kind = "gallery";

  virtual ~GalleryStore() = default;
  virtual std::unique_ptr<Gallery> open(const std::string& location, Gallery::Access access) = 0;
};

/// Whether the location is a server's address rather than a file's path.
bool is_server_address(const std::string& location);

/// Throws if no module serves the location.
std::unique_ptr<GalleryStore> store_for(const std::string& location);

/// For messages.
std::string without_password(const std::string& location);

/// Throws unless `name` is one line of UTF-8 that is not blank.
void check_name(const std::string& name);

}  // namespace npu
