// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <vector>

#include "npu/gallery/gallery.h"

namespace npu {

/// An immutable gallery in memory. A search first scans 8-bit copies of the embeddings, which are a
/// quarter of the size and have a known error bound. Only the faces that could still be the best
/// are then scored exactly, so the result equals that of an exact search.
class GalleryIndex {
 public:
  GalleryIndex() = default;
  /// Throws if the embeddings differ in length, or are not finite.
  explicit GalleryIndex(Gallery::Contents contents);

  const Gallery::Contents& contents() const { return contents_; }
  size_t dimensions() const {
    return contents_.faces.empty() ? 0 : contents_.faces[0].embedding.size();
  }
  /// Returns the most similar face; on a tie, the one enrolled first. The gallery must not be
  /// empty, and `query` must have dimensions() values.
  Identity nearest(std::span<const float> query) const;

 private:
  Gallery::Contents contents_;
  int quads_ = 0;  ///< Groups of four values in an embedding.
  /// Quantised embeddings, laid out for Kernels::dot_products. Level 128 represents zero.
  std::vector<uint8_t> levels_;
  std::vector<float> steps_;  ///< The quantisation step of each face.
  /// The largest norm of any embedding, and of any embedding's quantisation error.
  double max_norm_ = 0, max_error_ = 0;
};

}  // namespace npu
