// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/matcher.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "npu/model/model.h"

namespace npu {
namespace {
constexpr float usual_similarity = 0.4F;
}

float similarity(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.F);
}

const Embedding& Matcher::query_of(const Object& object) const {
  const GalleryModel& model = roster_->contents().model.value();
  const auto own = std::ranges::find(object.embeddings, model.fingerprint,
                                     [](const Embedding& one) { return one.model->fingerprint; });
  const Embedding& query = own != object.embeddings.end() ? *own : object.embeddings.front();
  model.require(GalleryModel::of(*query.model), gallery_);
  if (query.values.size() != roster_->dimensions()) {
    throw Error("{} holds embeddings of {} values, but the model gives {}",
                without_password(gallery_), roster_->dimensions(), query.values.size());
  }
  return query;
}

void Matcher::name(Results& results, const std::shared_ptr<const Roster>& roster,
                   std::optional<float> threshold) {
  if (std::exchange(roster_, roster) != roster) forget_tracks();
  if (!roster->contents().model) return;
  ballots_.begin_frame(results);
  for (Object& object : results.objects) {
    if (object.identity || object.embeddings.empty()) continue;
    const Embedding& query = query_of(object);
    std::optional<Ballot> only_view;
    std::optional<Ballot>& ballot = object.track ? ballots_[object] : only_view;
    if (!ballot || !query.repeated) {
      if (!ballot) ballot.emplace();
      ballot->add(
          roster->nearest(query.values),
          threshold.value_or(query.model->card.decoder.threshold.value_or(usual_similarity)));
    }
    object.identity = ballot->winner();
  }
}

}  // namespace npu
