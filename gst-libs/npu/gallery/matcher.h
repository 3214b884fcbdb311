// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "npu/gallery/gallery.h"
#include "npu/track/ballot.h"
#include "npu/track/per_track.h"

namespace npu {

/// The cosine of two embeddings of length 1.
float similarity(std::span<const float> a, std::span<const float> b);

/// Names objects by their embeddings, against a copy of a gallery.
class Matcher {
 public:
  /// Knows nobody.
  Matcher() = default;
  explicit Matcher(const std::string& gallery);

  /// Gives each object the name of the nearest face, if that reaches `threshold`, or else the
  /// card's. A track's name is the vote of its views. Throws if an object has embeddings, but none
  /// from the gallery's model.
  void name(Results& results, std::optional<float> threshold);
  void forget_tracks() { ballots_.clear(); }

 private:
  const Embedding& query_of(const Object& object) const;
  Identity nearest(const Embedding& query) const;
  std::string path_;
  std::optional<GalleryModel> model_;
  std::vector<Face> faces_;
  PerTrack<std::optional<Ballot>> ballots_;
};

}  // namespace npu
