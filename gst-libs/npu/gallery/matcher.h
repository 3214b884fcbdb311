// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "npu/gallery/gallery.h"

namespace npu {

/// The cosine of two embeddings of length 1.
float similarity(std::span<const float> a, std::span<const float> b);

/// Names objects by their embeddings, against a copy of a gallery.
class Matcher {
 public:
  /// Knows nobody.
  Matcher() = default;
  explicit Matcher(const std::string& gallery);

  /// The person with the nearest face, if that reaches `threshold`, or else the card's. Throws if
  /// none of the object's embeddings is from the gallery's model.
  std::optional<Identity> identify(const Object& object, std::optional<float> threshold) const;

 private:
  std::string path_;
  std::optional<GalleryModel> model_;
  std::vector<Face> faces_;
};

}  // namespace npu
