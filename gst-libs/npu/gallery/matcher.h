// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <span>
#include <string>

#include "npu/gallery/index.h"
#include "npu/gallery/votes.h"
#include "npu/track/per_track.h"

namespace npu {

/// The cosine of two embeddings of length 1.
float similarity(std::span<const float> a, std::span<const float> b);

/// Names objects by their embeddings.
class Matcher {
 public:
  /// `gallery` is for messages.
  explicit Matcher(std::string gallery = "") : gallery_(std::move(gallery)) {}

  /// Gives each object the name of the nearest face, if that reaches `threshold`, or else the
  /// card's. A track's name is the vote of its views, which starts again with each new roster.
  /// Throws if an object has embeddings, but none from the gallery's model.
  void name(Results& results, const std::shared_ptr<const GalleryIndex>& gallery_index,
            std::optional<float> threshold);
  void forget_tracks() { votes_.clear(); }

 private:
  const Embedding& query_of(const Object& object) const;

  std::string gallery_;
  std::shared_ptr<const GalleryIndex> index_;
  PerTrack<std::optional<NameVotes>> votes_;
};

}  // namespace npu
