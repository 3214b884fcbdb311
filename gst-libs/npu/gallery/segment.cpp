// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/segment.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <unordered_set>

#include "npu/base/error.h"
#include "npu/simd/kernels.h"

namespace npu {
namespace {

constexpr size_t faces_in_block = Kernels::rows_in_block;
/// Sums of products must fit in 32 bits.
constexpr size_t max_dimensions = 65536;

}  // namespace

QuantisedVector::QuantisedVector(std::span<const float> values, float max_level)
    : levels((values.size() + 3) / 4 * 4) {
  float largest = 1e-30F;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  step = largest / max_level;
  for (const float value : values) length += 1.0 * value * value;
  length = std::sqrt(length);
  if (!std::isfinite(length)) return;
  const float per_step = max_level / largest;
  for (size_t i = 0; i < values.size(); ++i) {
    levels[i] = static_cast<int8_t>(static_cast<int>(values[i] * per_step + 128.5F) - 128);
    const double difference = values[i] - 1.0 * levels[i] * step;
    error += difference * difference;
  }
  error = std::sqrt(error);
}

void NeighbourSearch::consider(const Face& face) {
  const auto score =
      static_cast<float>(std::transform_reduce(query.begin(), query.end(), face.embedding.begin(),
                                               0.0, std::plus(), std::multiplies<double>()));
  if (found.size() == people && score <= found.back().similarity) return;
  const auto same = std::ranges::find_if(
      found, [&](const Neighbour& other) { return other.face->name == face.name; });
  if (same != found.end()) {
    if (score <= same->similarity) return;
    found.erase(same);
  }
  found.insert(std::ranges::upper_bound(found, score, std::greater(), &Neighbour::similarity),
               {&face, score});
  if (found.size() > people) found.pop_back();
}

GallerySegment::GallerySegment(std::vector<Face> faces, size_t dimensions)
    : faces_(std::move(faces)), quads_(static_cast<int>(dimensions + 3) / 4) {
  if (dimensions > max_dimensions)
    throw Error("its embeddings have {} values, past the limit of {}", dimensions, max_dimensions);
  faces_.shrink_to_fit();
  std::unordered_set<std::string_view> names;
  for (const Face& face : faces_) names.insert(face.name);
  people_ = names.size();
  levels_.assign(
      (faces_.size() + faces_in_block - 1) / faces_in_block * faces_in_block * quads_ * 4, 128);
  steps_.reserve(faces_.size());
  for (size_t row = 0; row < faces_.size(); ++row) {
    const QuantisedVector quantised(faces_[row].embedding, 127);
    if (faces_[row].embedding.size() != dimensions || !std::isfinite(quantised.length))
      throw Error("it is damaged: a face of {} is not {} finite values", faces_[row].name,
                  dimensions);
    uint8_t* first =
        &levels_[(row / faces_in_block * quads_ * faces_in_block + row % faces_in_block) * 4];
    for (size_t i = 0; i < quantised.levels.size(); ++i)
      first[i / 4 * faces_in_block * 4 + i % 4] = 128 + quantised.levels[i];
    steps_.push_back(quantised.step);
    max_norm_ = std::max(max_norm_, quantised.length);
    max_error_ = std::max(max_error_, quantised.error);
  }
}

void GallerySegment::search(NeighbourSearch& search) const {
  static const auto dot_products = chosen_kernels().dot_products;
  const QuantisedVector& query = search.quantised;
  // With errors e and f, q.x - (q - e).(x - f) is e.x + (q - e).f. The last term covers float
  // arithmetic.
  const double error_bound = query.error * max_norm_ + (query.length + query.error) * max_error_ +
                             1e-5 * query.length * max_norm_;
  const auto current_cutoff = [&] {
    return search.found.size() < search.people
               ? -std::numeric_limits<float>::infinity()
               : static_cast<float>((search.found.back().similarity - error_bound) / query.step);
  };
  float cutoff = current_cutoff();
  // What a face of zeros gives as its sum of products.
  const int32_t offset = 128 * std::accumulate(query.levels.begin(), query.levels.end(), 0);
  std::array<int32_t, 32 * faces_in_block> sums{};
  for (size_t first = 0; first < faces_.size(); first += sums.size()) {
    const size_t count = std::min(sums.size(), faces_.size() - first);
    dot_products(&levels_[first * quads_ * 4],
                 static_cast<int>((count + faces_in_block - 1) / faces_in_block), quads_,
                 query.levels.data(), sums.data());
    const auto is_candidate = [&](size_t i) {
      return static_cast<float>(sums[i] - offset) * steps_[first + i] >= cutoff;
    };
    // Count the candidates first: this loop has no branch and is vectorised, and most blocks have
    // none.
    int candidates = 0;
    for (size_t i = 0; i < count; ++i) candidates += is_candidate(i) ? 1 : 0;
    for (size_t i = 0; candidates > 0 && i < count; ++i) {
      if (!is_candidate(i)) continue;
      search.consider(faces_[first + i]);
      cutoff = current_cutoff();
      --candidates;
    }
  }
}

}  // namespace npu
