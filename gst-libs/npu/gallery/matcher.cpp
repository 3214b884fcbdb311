// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/matcher.h"

#include <algorithm>
#include <numeric>

#include "npu/model/model.h"

namespace npu {
namespace {
constexpr float usual_threshold = 0.4F;
}

float similarity(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.F);
}

Matcher::Matcher(const std::string& gallery) : path_(gallery) {
  const Gallery stored(gallery, Gallery::Access::read);
  model_ = stored.model();
  faces_ = stored.faces();
}

std::optional<Identity> Matcher::identify(const Object& object,
                                          std::optional<float> threshold) const {
  if (!model_ || faces_.empty() || object.embeddings.empty()) return std::nullopt;
  const auto own = std::ranges::find(object.embeddings, model_->fingerprint,
                                     [](const Embedding& one) { return one.model->fingerprint; });
  const Embedding& query = own != object.embeddings.end() ? *own : object.embeddings.front();
  model_->require(*query.model, path_);
  if (query.values.size() != faces_[0].embedding.size()) {
    throw Error("{} holds embeddings of {} values, but the model gives {}", path_,
                faces_[0].embedding.size(), query.values.size());
  }

  std::optional<Identity> best;
  float bar = threshold.value_or(query.model->card.decoder.threshold.value_or(usual_threshold));
  for (const Face& face : faces_) {
    const float score = similarity(face.embedding, query.values);
    if (best ? score > bar : score >= bar) best = {face.name, bar = score};
  }
  return best;
}

}  // namespace npu
