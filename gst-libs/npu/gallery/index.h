// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "npu/gallery/segment.h"

namespace npu {

/// An immutable gallery in memory. It consists of segments, and the index of a changed gallery
/// shares with the old one every segment that is still the same.
class GalleryIndex {
 public:
  using Segments = std::vector<std::shared_ptr<const GallerySegment>>;

  GalleryIndex() = default;
  /// Throws if the embeddings differ in length, or are not finite.
  explicit GalleryIndex(Gallery::Contents contents);

  /// Compares the faces with `gallery`, except for those in the first `trusted_segments`.
  /// `same_ids` says that an id still stands for the embedding that it has in this index.
  GalleryIndex updated(Gallery& gallery, bool same_ids = false, size_t trusted_segments = 0) const;
  /// For a gallery that should only have grown. It reads the first segment, the last, and what
  /// follows. Returns nullopt if those or the number of known faces show some other change.
  std::optional<GalleryIndex> extended(Gallery& gallery) const;

  /// Unset while there are no faces.
  const std::optional<GalleryModel>& model() const { return model_; }
  /// In the order of their faces' ids. None is empty.
  const Segments& segments() const { return segments_; }
  size_t size() const { return size_; }
  /// Somebody who has faces in several segments counts once for each.
  size_t people() const { return people_; }
  size_t dimensions() const { return size_ == 0 ? 0 : segments_[0]->faces()[0].embedding.size(); }
  int64_t last_id() const {
    return size_ == 0 ? Gallery::Range::lowest : segments_.back()->faces().back().id;
  }

  /// Returns the most similar people, the best first. `query` must have dimensions() values.
  std::vector<Neighbour> nearest(std::span<const float> query, size_t people) const;

 private:
  void append(std::shared_ptr<const GallerySegment> segment);
  void append(std::vector<Face> faces);

  std::optional<GalleryModel> model_;
  Segments segments_;
  size_t size_ = 0, people_ = 0;
};

}  // namespace npu
