// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <vector>

#include "npu/gallery/gallery.h"

namespace npu {

struct Neighbour {
  const Face* face = nullptr;
  float similarity = 0;
};

/// A vector quantised to integers from -`max_level` to `max_level`.
struct QuantisedVector {
  std::vector<int8_t> levels;  ///< Padded with zeros to a multiple of four.
  float step = 0;
  double length = 0, error = 0;  ///< The norms of the vector and of its quantisation error.

  QuantisedVector(std::span<const float> values, float max_level);
};

/// A search for the `people` who are most similar to a query, each by their most similar face.
struct NeighbourSearch {
  std::span<const float> query;
  size_t people;
  QuantisedVector quantised{query, 64};
  /// The most similar come first; on a tie, the face that was searched first.
  std::vector<Neighbour> found;

  void consider(const Face& face);
};

/// Immutable faces in memory. A search first scans 8-bit copies of the embeddings, which are a
/// quarter of the size and have a known error bound. Only the faces that could still be among the
/// best are then scored exactly, so the result equals that of an exact search.
class GallerySegment {
 public:
  static constexpr int64_t max_faces = 2048;

  /// Throws unless each embedding is `dimensions` finite values.
  GallerySegment(std::vector<Face> faces, size_t dimensions);

  const std::vector<Face>& faces() const { return faces_; }
  size_t people() const { return people_; }
  /// The query must have the faces' dimensions.
  void search(NeighbourSearch& search) const;

 private:
  std::vector<Face> faces_;
  size_t people_ = 0;
  int quads_;  ///< Groups of four values in an embedding.
  /// Quantised embeddings, laid out for Kernels::dot_products. Level 128 represents zero.
  std::vector<uint8_t> levels_;
  std::vector<float> steps_;  ///< The quantisation step of each face.
  /// The largest norm of any embedding, and of any embedding's quantisation error.
  double max_norm_ = 0, max_error_ = 0;
};

}  // namespace npu
