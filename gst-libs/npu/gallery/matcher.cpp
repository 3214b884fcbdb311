// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/matcher.h"

#include <algorithm>
#include <numeric>

#include "npu/model/model.h"

namespace npu {
namespace {
constexpr float usual_similarity = 0.4F;
}

float similarity(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.F);
}

Matcher::Matcher(const std::string& gallery) : path_(gallery) {
  const Gallery stored(gallery, Gallery::Access::read);
  model_ = stored.model();
  faces_ = stored.faces();
}

const Embedding& Matcher::query_of(const Object& object) const {
  const auto own = std::ranges::find(object.embeddings, model_->fingerprint,
                                     [](const Embedding& one) { return one.model->fingerprint; });
  const Embedding& query = own != object.embeddings.end() ? *own : object.embeddings.front();
  model_->require(*query.model, path_);
  if (query.values.size() != faces_[0].embedding.size()) {
    throw Error("{} holds embeddings of {} values, but the model gives {}", path_,
                faces_[0].embedding.size(), query.values.size());
  }

  return query;
}

Identity Matcher::nearest(const Embedding& query) const {
  const Face* best = faces_.data();
  float highest = -2;
  for (const Face& face : faces_) {
    const float score = similarity(face.embedding, query.values);
    if (score <= highest) continue;
    best = &face;
    highest = score;
  }
  return {best->name, highest};
}

void Matcher::name(Results& results, std::optional<float> threshold) {
  if (!model_ || faces_.empty()) return;
  ballots_.begin_frame(results);
  for (Object& object : results.objects) {
    if (object.identity || object.embeddings.empty()) continue;
    const Embedding& query = query_of(object);
    std::optional<Ballot> only_view;
    std::optional<Ballot>& ballot = object.track ? ballots_[object] : only_view;
    if (!ballot || !query.repeated) {
      if (!ballot) ballot.emplace();
      ballot->add(
          nearest(query),
          threshold.value_or(query.model->card.decoder.threshold.value_or(usual_similarity)));
    }
    object.identity = ballot->winner();
  }
}

}  // namespace npu
