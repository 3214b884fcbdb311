// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <vector>

#include "npu/gallery/gallery.h"

namespace npu {

/// A gallery in memory, which never changes. A search reads a byte for each value, a quarter of the
/// floats, and knows how far off that can be. Only the faces that could still be the best are then
/// scored exactly, so the answer is that of an exact search.
class GalleryIndex {
 public:
  GalleryIndex() = default;
  /// Throws if the embeddings differ in length, or are not finite.
  explicit GalleryIndex(Gallery::Contents contents);

  const Gallery::Contents& contents() const { return contents_; }
  size_t dimensions() const {
    return contents_.faces.empty() ? 0 : contents_.faces[0].embedding.size();
  }
  /// Of equals, the first enrolled. There must be a face, and the query has its dimensions.
  Identity nearest(std::span<const float> query) const;

 private:
  Gallery::Contents contents_;
  int quads_ = 0;                            ///< Of values, in an embedding.
  std::vector<uint8_t> levels_;              ///< As Kernels::dot_products takes them. 128 is zero.
  std::vector<float> steps_;                 ///< What a level is worth, for each face.
  double longest_ = 0, worst_rounding_ = 0;  ///< The lengths of embeddings, and of their errors.
};

}  // namespace npu
