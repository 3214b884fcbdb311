// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/camera_impostors.h"

#include <algorithm>
#include <cmath>

#include "npu/model/model.h"

namespace npu {
namespace {

/// These three bound the work for a frame, and let the estimate follow a change of light.
constexpr size_t max_sightings = 16, max_people = 128, max_pairs = 1000;
/// With fewer, less than three pairs would lie beyond the quantile that is compared.
constexpr size_t min_pairs = 30;
/// The quantile at which the camera is compared with the card. It shows a wider spread as well as
/// a higher mean, and a few lookalikes do not move it.
constexpr double compared_share = 0.1;
/// The standard deviations of the count beyond that quantile which are put down to chance. It is
/// more than the usual two, because pairs that share a person are not independent.
constexpr double chance_deviations = 3;
/// Views that are more similar than this share of impostors count as one person. A mistake here
/// only loses a pair.
constexpr double same_person_share = 1e-3;

/// Each one's best partner in the frame is the other.
bool are_mutual_best(const std::vector<std::vector<float>>& scores, size_t one, size_t other) {
  return scores[one][other] >=
         std::max(std::ranges::max(scores[one]), std::ranges::max(scores[other]));
}

}  // namespace

std::vector<int64_t> CameraImpostors::recognise(std::span<const Sighting> frame) {
  const float same_person = model_->card.decoder.impostors.value().reached_by(same_person_share);
  std::vector<int64_t> ids;
  for (const Sighting& sighting : frame) {
    std::optional<int64_t> id;
    float best = same_person;
    for (const Person& person : people_) {
      const float score = similarity(person.embedding, sighting.view->values);
      if (score < best || std::ranges::count(ids, person.id) > 0) continue;
      best = score;
      id = person.id;
    }
    if (!id) id = people_.emplace_back(Person{++last_id_, sighting.view->values}).id;
    if (people_.size() > max_people) people_.pop_front();
    ids.push_back(*id);
  }
  return ids;
}

void CameraImpostors::add(std::span<const Sighting> frame) {
  frame = frame.first(std::min(frame.size(), max_sightings));
  if (!frame.empty() && frame[0].view->model != model_) {
    *this = CameraImpostors();
    model_ = frame[0].view->model;
  }
  const auto is_new = [](const Sighting& one) { return !one.view->repeated; };
  if (frame.size() < 2 || std::ranges::none_of(frame, is_new)) return;

  const MatchCriterion criterion(model_->card.decoder);
  std::vector<std::span<const float>> views;
  for (const Sighting& sighting : frame) views.emplace_back(sighting.view->values);
  const std::vector<std::vector<float>> scores = criterion.scores_between(views);
  const std::vector<int64_t> ids = recognise(frame);
  for (size_t one = 0; one < frame.size(); ++one) {
    for (size_t other = 0; other < one; ++other) {
      // Boxes that overlap share pixels, and may be the same face twice.
      if (frame[one].box.intersection(frame[other].box).area() > 0) continue;
      const float score = scores[one][other];
      const bool is_match = score >= criterion.threshold(1);
      count({std::minmax(ids[one], ids[other]), score,
             is_match && are_mutual_best(scores, one, other)});
    }
  }
  estimate();
}

/// A pair keeps its first score. It is a reflection if it ever looks like one.
void CameraImpostors::count(const Pair& pair) {
  const auto known = std::ranges::find(pairs_, pair.people, &Pair::people);
  if (known != pairs_.end()) {
    known->is_reflection |= pair.is_reflection;
    return;
  }
  pairs_.push_back(pair);
  if (pairs_.size() > max_pairs) pairs_.pop_front();
}

void CameraImpostors::estimate() {
  std::vector<float> scores;
  for (const Pair& pair : pairs_) {
    if (!pair.is_reflection) scores.push_back(pair.score);
  }
  reflections_ = pairs_.size() - scores.size();
  excess_.reset();
  tightening_ = 0;
  // Where most pairs are reflections, the rest are probably reflections that did not match.
  if (scores.size() < std::max(min_pairs, reflections_)) return;

  std::ranges::sort(scores, std::greater());
  const float usual = model_->card.decoder.impostors.value().reached_by(compared_share);
  const double rank = compared_share * static_cast<double>(scores.size());
  const double chance = chance_deviations * std::sqrt(rank * (1 - compared_share));
  excess_ = scores[static_cast<size_t>(rank)] - usual;
  tightening_ = std::max(0.F, scores[static_cast<size_t>(rank + chance)] - usual);
}

}  // namespace npu
