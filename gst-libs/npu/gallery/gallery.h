// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "npu/results/results.h"

namespace npu {

/// The model that made a gallery's embeddings.
struct GalleryModel {
  std::string name;
  std::string fingerprint;

  static GalleryModel of(const Model& model);
  /// Throws, naming both models, unless `other` is this one.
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

/// What a module offers.
class GalleryServer {
 public:
  virtual ~GalleryServer() = default;
  virtual std::unique_ptr<Gallery> connect(const std::string& address, Gallery::Access access) = 0;
};

std::unique_ptr<Gallery> open_gallery_file(const std::string& path, Gallery::Access access);
/// Null for a file. Throws for an address that no module here serves.
std::unique_ptr<GalleryServer> server_of(const std::string& location);
/// For messages.
std::string without_password(const std::string& location);

/// Throws unless `name` is one line of UTF-8 that is not blank.
void check_name(const std::string& name);

}  // namespace npu
