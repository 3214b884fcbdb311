// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/matcher.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "npu/model/model.h"

namespace npu {
namespace {
constexpr float default_similarity = 0.4F;
}

float similarity(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.F);
}

const Embedding& Matcher::query_of(const Object& object) const {
  const GalleryModel& model = index_->contents().model.value();
  const auto own = std::ranges::find(object.embeddings, model.fingerprint,
                                     [](const Embedding& one) { return one.model->fingerprint; });
  const Embedding& query = own != object.embeddings.end() ? *own : object.embeddings.front();
  model.require(GalleryModel::of(*query.model), gallery_);
  if (query.values.size() != index_->dimensions()) {
    throw Error("{} holds embeddings of {} values, but the model gives {}",
                without_password(gallery_), index_->dimensions(), query.values.size());
  }
  return query;
}

void Matcher::name(Results& results, const std::shared_ptr<const GalleryIndex>& gallery_index,
                   std::optional<float> threshold) {
  if (std::exchange(index_, gallery_index) != gallery_index) forget_tracks();
  if (!gallery_index->contents().model) return;
  votes_.begin_frame(results);
  for (Object& object : results.objects) {
    if (object.identity || object.embeddings.empty()) continue;
    const Embedding& query = query_of(object);
    std::optional<NameVotes> only_view;
    std::optional<NameVotes>& votes = object.track ? votes_[object] : only_view;
    if (!votes || !query.repeated) {
      if (!votes) votes.emplace();
      votes->add(
          gallery_index->nearest(query.values),
          threshold.value_or(query.model->card.decoder.threshold.value_or(default_similarity)));
    }
    object.identity = votes->winner();
  }
}

}  // namespace npu
