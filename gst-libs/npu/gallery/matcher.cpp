// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/matcher.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "npu/model/model.h"

namespace npu {

const Model* Matcher::check_space(const Results& results, const GalleryIndex& gallery_index) const {
  const std::optional<GalleryModel>& made_with = gallery_index.contents().model;
  const Model* other = nullptr;
  for (const Stage& stage : results.stages) {
    if (!made_with || !stage.output.embeddings) continue;
    if (made_with->accepts(*stage.model)) return stage.model.get();
    other = stage.model.get();
  }
  if (other) made_with->require(GalleryModel::of(*other), gallery_);
  return nullptr;
}

void Matcher::name(Results& results, const std::shared_ptr<const GalleryIndex>& gallery_index,
                   std::optional<float> threshold) {
  if (std::exchange(index_, gallery_index) != gallery_index) forget_tracks();
  const std::optional<GalleryModel>& made_with = gallery_index->contents().model;
  if (!made_with) return;
  votes_.begin_frame(results);
  for (Object& object : results.objects) {
    const Embedding* comparable = made_with->find_in(object.embeddings);
    if (object.identity || !comparable) continue;
    const Embedding& query = *comparable;
    if (query.values.size() != gallery_index->dimensions()) {
      throw Error(ErrorKind::settings, "{} holds embeddings of {} values, but the model gives {}",
                  without_password(gallery_), gallery_index->dimensions(), query.values.size());
    }
    std::optional<NameVotes> only_view;
    std::optional<NameVotes>& votes = object.has_track_key() ? votes_[object] : only_view;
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
