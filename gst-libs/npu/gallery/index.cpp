// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/index.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "npu/base/error.h"
#include "npu/simd/kernels.h"

namespace npu {
namespace {

constexpr size_t faces_in_block = Kernels::rows_in_block;
/// Sums of products must fit in 32 bits.
constexpr size_t max_dimensions = 65536;

/// A vector quantised to integers from -`top` to `top`.
struct QuantisedVector {
  std::vector<int8_t> levels;
  float step = 0;
  double length = 0, error = 0;

  void quantise(std::span<const float> values, float top) {
    float largest = 1e-30F;
    for (const float value : values) largest = std::max(largest, std::abs(value));
    step = largest / top;
    levels.assign((values.size() + 3) / 4 * 4, 0);
    length = error = 0;
    for (const float value : values) length += 1.0 * value * value;
    if (!std::isfinite(length = std::sqrt(length))) return;
    const float per_step = top / largest;
    for (size_t i = 0; i < values.size(); ++i) {
      levels[i] = static_cast<int8_t>(static_cast<int>(values[i] * per_step + 128.5F) - 128);
      const double off = values[i] - 1.0 * levels[i] * step;
      error += off * off;
    }
    error = std::sqrt(error);
  }
};

}  // namespace

GalleryIndex::GalleryIndex(Gallery::Contents contents)
    : contents_(std::move(contents)), quads_(static_cast<int>(dimensions() + 3) / 4) {
  const std::vector<Face>& faces = contents_.faces;
  if (dimensions() > max_dimensions)
    throw Error("its embeddings have {} values, past the limit of {}", dimensions(),
                max_dimensions);
  levels_.assign((faces.size() + faces_in_block - 1) / faces_in_block * faces_in_block * quads_ * 4,
                 128);
  steps_.reserve(faces.size());
  QuantisedVector quantised;
  for (size_t row = 0; row < faces.size(); ++row) {
    quantised.quantise(faces[row].embedding, 127);
    if (faces[row].embedding.size() != dimensions() || !std::isfinite(quantised.length)) {
      throw Error("it is damaged: a face of {} is not {} finite values", faces[row].name,
                  dimensions());
    }
    uint8_t* first =
        &levels_[(row / faces_in_block * quads_ * faces_in_block + row % faces_in_block) * 4];
    for (size_t i = 0; i < quantised.levels.size(); ++i)
      first[i / 4 * faces_in_block * 4 + i % 4] = 128 + quantised.levels[i];
    steps_.push_back(quantised.step);
    max_norm_ = std::max(max_norm_, quantised.length);
    max_error_ = std::max(max_error_, quantised.error);
  }
}

Identity GalleryIndex::nearest(std::span<const float> query) const {
  static const auto dot_products = chosen_kernels().dot_products;
  QuantisedVector quantised_query;
  quantised_query.quantise(query, 64);
  const int32_t offset =
      128 * std::accumulate(quantised_query.levels.begin(), quantised_query.levels.end(), 0);
  // With errors e and f, q.x - (q - e).(x - f) is e.x + (q - e).f. The last term covers float
  // arithmetic.
  const double error_bound = quantised_query.error * max_norm_ +
                             (quantised_query.length + quantised_query.error) * max_error_ +
                             1e-5 * quantised_query.length * max_norm_;

  const std::vector<Face>& faces = contents_.faces;
  size_t best = 0;
  double highest = -std::numeric_limits<double>::infinity();
  auto cutoff = -std::numeric_limits<float>::infinity();
  std::array<int32_t, 32 * faces_in_block> sums{};
  for (size_t first = 0; first < faces.size(); first += sums.size()) {
    const size_t count = std::min(sums.size(), faces.size() - first);
    dot_products(&levels_[first * quads_ * 4],
                 static_cast<int>((count + faces_in_block - 1) / faces_in_block), quads_,
                 quantised_query.levels.data(), sums.data());
    const auto may_win = [&](size_t i) {
      return static_cast<float>(sums[i] - offset) * steps_[first + i] >= cutoff;
    };
    // Count the candidates first: this loop has no branch and is vectorised, and most blocks have
    // none.
    int candidates = 0;
    for (size_t i = 0; i < count; ++i) candidates += may_win(i) ? 1 : 0;
    for (size_t i = 0; candidates > 0 && i < count; ++i) {
      if (!may_win(i)) continue;
      const double score =
          std::transform_reduce(query.begin(), query.end(), faces[first + i].embedding.begin(), 0.0,
                                std::plus(), std::multiplies<double>());
      if (score <= highest) continue;
      best = first + i;
      highest = score;
      cutoff = static_cast<float>((highest - error_bound) / quantised_query.step);
    }
  }
  return {faces[best].name, static_cast<float>(highest)};
}

}  // namespace npu
