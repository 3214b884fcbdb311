// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/decode/detections.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "npu/simd/kernels.h"

namespace npu {
namespace {

/// A plate's or a page's landmarks are its corners. Other sets of four cover little of their box.
std::optional<Quad> outline_of(const Object& object) {
  const std::optional<Quad> quad = Quad::through(object.landmarks);
  return quad && quad->area() > 0.3F * object.box.area() ? quad : std::nullopt;
}

bool is_finite(const Object& object) {
  const auto finite = [](Point point) { return std::isfinite(point.x + point.y); };
  return std::ranges::all_of(object.landmarks, finite) && all_finite(object.landmark_scores) &&
         (!object.corners || std::ranges::all_of(object.corners->corners, finite));
}

}  // namespace

float quantisation_step(const Tensor& tensor) {
  const std::vector<float>& scales = tensor.info.quantisation.scales;
  if (!scales.empty()) return std::ranges::min(scales);
  const TensorReader table(tensor);
  const int columns = table.shape()[2], count = std::min(table.shape()[1] * columns, 1 << 16);
  float step = 0;
  for (int i = 0; i < count; ++i) {
    // Euclid's algorithm, with room for rounding.
    for (float rest = std::abs(table(0, i / columns, i % columns)); rest > 0.02F && rest < 1e6F;)
      rest = std::abs(std::remainder(std::exchange(step, rest), rest));
    if (step > 0 && step < 0.5F) return 0;
  }
  return step;
}

void Detections::offer_table(const TensorReader& scores, bool logits, int level,
                             TensorReader::Range classes) {
  for (const auto& cell : scores.cells_at_least(raw_threshold(logits), 0, {}, classes))
    offer(logits ? sigmoid(cell.value) : cell.value,
          {level, cell.row, cell.column - classes.first});
}

void Detections::offer_numbered(float score, int row, float number) {
  if (std::isnan(number)) note_invalid();
  if (number > -0.5F && number < 1e6F)
    offer(score, {0, row, static_cast<int>(std::lround(number))});
}

void Detections::offer_rows(const TensorReader& scores) {
  const float* values = scores.dense_floats();
  if (!values) return offer_table(scores, /*logits=*/false, 0, {1});
  static const auto find_at_least = chosen_kernels().find_at_least;
  constexpr float never = std::numeric_limits<float>::infinity();
  const std::array thresholds{never, threshold_, never, threshold_};
  std::array<int32_t, 8192> hits;
  for (int first = 0, count = 2 * scores.shape()[1]; first < count; first += hits.size()) {
    const int found = find_at_least(values + first, std::min<int>(hits.size(), count - first),
                                    thresholds.data(), hits.data());
    if (found == 0) continue;
    const size_t before = scores_.size();
    scores_.resize(before + found);
    anchors_.resize(before + found);
    bool valid = true;
    for (int i = 0; i < found; ++i) {
      const float score = values[first + hits[i]];
      // Only NaN and infinity pass the background column's threshold.
      valid &= std::isfinite(score);
      scores_[before + i] = std::isfinite(score) ? score : BoxColumns::removed;
      anchors_[before + i].index = (first + hits[i]) >> 1;
    }
    invalid_ |= !valid;
  }
}

/// Suppression is quadratic, so when nearly every anchor passes only the best are considered.
void Detections::keep_best_candidates() {
  constexpr size_t max_candidates = 5000;
  if (scores_.size() <= max_candidates) return;
  std::vector<float> ranked = scores_;
  std::ranges::nth_element(ranked, ranked.begin() + max_candidates - 1, std::greater());
  const float min_score = ranked[max_candidates - 1];
  // Among anchors that tie for the last places, keep those offered first.
  ptrdiff_t ties = std::count(ranked.begin(), ranked.begin() + max_candidates, min_score);
  for (size_t from = 0, to = 0; to < max_candidates; ++from) {
    if (scores_[from] < min_score || (scores_[from] == min_score && ties-- <= 0)) continue;
    scores_[to] = scores_[from];
    anchors_[to++] = anchors_[from];
  }
  scores_.resize(max_candidates);
  anchors_.resize(max_candidates);
}

Decoded Detections::resolve(const std::function<Box(Anchor)>& box_of, const Finish& finish) {
  return resolve_all(
      [&](std::span<const Anchor> anchors, const BoxColumns& boxes) {
        for (size_t i = 0; i < anchors.size(); ++i) {
          const Box box = box_of(anchors[i]);
          boxes.left[i] = box.x;
          boxes.top[i] = box.y;
          boxes.width[i] = box.width;
          boxes.height[i] = box.height;
        }
      },
      finish);
}

Decoded Detections::resolve_all(const FillBoxes& fill, const Finish& finish) {
  const size_t offered = scores_.size();
  keep_best_candidates();
  thread_local Suppression suppression;
  const BoxColumns& boxes = suppression.reset(static_cast<int>(scores_.size()));
  fill(anchors_, boxes);
  std::ranges::copy(scores_, boxes.score);
  std::ranges::transform(anchors_, boxes.class_index, &Anchor::class_index);
  const std::vector<Suppression::Survivor> kept = suppression.survivors(overlap_, top_k_);
  Decoded decoded{.invalid = invalid_ || suppression.found_invalid_box(),
                  .truncated = suppression.reached_limit() || scores_.size() < offered};
  decoded.objects.reserve(kept.size());
  for (const auto& [index, box] : kept) {
    Object& object = decoded.objects.emplace_back();
    object.score = scores_[index];
    object.box = box;
    finish(anchors_[index], object);
    if (object.landmarks.size() == 4 && !object.corners) object.corners = outline_of(object);
    if (is_finite(object)) continue;
    decoded.objects.pop_back();
    decoded.invalid = true;
  }
  return decoded;
}

Decoded Detections::resolve(const DecoderInput& input, const std::function<Box(Anchor)>& box_of,
                            const Finish& finish) {
  return resolve(box_of, [&](Anchor anchor, Object& object) {
    object.label = input.label(anchor.class_index);
    object.class_index = anchor.class_index;
    if (finish) finish(anchor, object);
  });
}

void add_keypoints(const KeypointLayout& layout, Point unit, const std::function<float(int)>& read,
                   Object& object) {
  float largest = 0;
  for (int at = 0; at < layout.size(); at += layout.values) {
    const Point point = object.landmarks.emplace_back(Point{read(at), read(at + 1)});
    largest = std::max({largest, point.x, point.y});
    if (layout.values == 3) object.landmark_scores.push_back(read(at + 2));
  }
  if (largest > 3) return;
  for (Point& point : object.landmarks) point = {point.x * unit.x, point.y * unit.y};
}

std::vector<std::string> keypoint_variants(int values) {
  std::vector<std::string> variants;
  for (const int each : {3, 2}) {
    if (values > 0 && values % each == 0)
      variants.push_back(fmt::format("keypoints: [{}, {}]\n", values / each, each));
  }
  return variants;
}

}  // namespace npu
