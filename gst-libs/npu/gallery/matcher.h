// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <span>
#include <string>

#include "npu/gallery/index.h"
#include "npu/gallery/votes.h"
#include "npu/track/per_track.h"

namespace npu {

/// Names objects by their embeddings.
class Matcher {
 public:
  /// `gallery` is the gallery's location, used only in error messages.
  explicit Matcher(std::string gallery = "") : gallery_(std::move(gallery)) {}

  /// Gives each object the name of the nearest face, if the similarity reaches `threshold`. If that
  /// is unset, the card's threshold applies. A track's name is decided by a vote of its views,
  /// which restarts whenever `gallery_index` changes. Only embeddings of the gallery's space are
  /// used.
  void name(Results& results, const std::shared_ptr<const GalleryIndex>& gallery_index,
            std::optional<float> threshold);
  /// Throws if the frame has embedding stages and none is of the gallery's space. Returns the model
  /// of the matching stage, or null if the frame has none or the gallery is empty.
  const Model* check_space(const Results& results, const GalleryIndex& gallery_index) const;

  void forget_tracks() { votes_.clear(); }

 private:
  std::string gallery_;
  std::shared_ptr<const GalleryIndex> index_;
  PerTrack<std::optional<NameVotes>> votes_;
};

}  // namespace npu
