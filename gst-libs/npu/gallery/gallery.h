// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "npu/results/results.h"

namespace npu {

class Database;

/// The model that made a gallery's embeddings.
struct GalleryModel {
  std::string name;
  std::string fingerprint;

  /// Throws, naming both models, unless `model` is this one.
  void require(const Model& model, const std::string& gallery) const;
};

struct Face {
  std::string name;
  std::string source;  ///< The photograph it came from.
  std::vector<float> embedding;
};

/// Who is known: an SQLite file with any number of faces for each name. docs/gallery.md has the
/// format.
class Gallery {
 public:
  static constexpr int version = 1;

  enum class Access { read, write, create };

  /// A new file is readable by its owner alone.
  Gallery(std::string path, Access access);
  ~Gallery();

  /// None while it has no faces.
  std::optional<GalleryModel> model() const;
  /// By name, then in the order they were added.
  std::vector<Face> faces() const;
  /// Returns false if the person already has this very embedding. Throws for another model's.
  bool add(const std::string& name, const Embedding& embedding, const std::string& source);
  /// Returns how many faces the person had.
  int remove(const std::string& name);

 private:
  bool check_format() const;

  std::string path_;
  std::unique_ptr<Database> database_;
};

/// Throws unless `name` is one line of UTF-8 that is not blank.
void check_name(const std::string& name);

}  // namespace npu
