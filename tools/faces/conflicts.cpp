// SPDX-License-Identifier: LGPL-2.1-or-later
#include "faces/conflicts.h"

#include <algorithm>
#include <map>

namespace npu {
namespace {

/// The similarity of two pictures of one person nearly always reaches this share of the threshold.
constexpr float mislabelled_below = 0.6F;

std::optional<Neighbour> nearest_other(const GalleryIndex& gallery, const Face& face) {
  for (const Neighbour& neighbour : gallery.nearest(face.embedding, 2)) {
    if (neighbour.face->name != face.name) return neighbour;
  }
  return std::nullopt;
}

std::optional<float> nearest_own(const Face& face, const std::vector<const Face*>& own) {
  std::optional<float> best;
  for (const Face* other : own) {
    if (other != &face)
      best = std::max(best.value_or(-1), similarity(face.embedding, other->embedding));
  }
  return best;
}

}  // namespace

std::vector<Identity> nearest_other_names(Gallery& gallery, std::span<const Face> faces) {
  std::vector<Identity> nearest(faces.size(), {"", -1});
  for (Gallery::Range range{.limit = GallerySegment::max_faces};;) {
    const GalleryIndex part(gallery.read(range));
    if (part.size() == 0) return nearest;
    range.after = part.last_id();
    for (size_t i = 0; i < faces.size(); ++i) {
      if (faces[i].embedding.size() != part.dimensions()) continue;
      const std::optional<Neighbour> other = nearest_other(part, faces[i]);
      if (other && other->similarity > nearest[i].similarity)
        nearest[i] = {other->face->name, other->similarity};
    }
  }
}

std::vector<Conflict> find_conflicts(const GalleryIndex& gallery, float threshold,
                                     const std::function<void(size_t)>& progress) {
  std::map<std::string_view, std::vector<const Face*>> people;
  for (const auto& segment : gallery.segments()) {
    for (const Face& face : segment->faces()) people[face.name].push_back(&face);
  }
  const auto is_mislabelled = [&](const Face& face) {
    return nearest_own(face, people[face.name]).value_or(1) < mislabelled_below * threshold;
  };
  std::vector<Conflict> conflicts;
  std::map<std::pair<std::string_view, std::string_view>, Conflict> duplicates;
  for (size_t done = 0; const auto& [name, own] : people) {
    for (const Face* face : own) {
      progress(++done);
      std::optional<Neighbour> other = nearest_other(gallery, *face);
      if (other && other->similarity < threshold) other.reset();
      if (is_mislabelled(*face)) {
        conflicts.push_back({/*is_duplicate=*/false, face, other,
                             other ? other->similarity : nearest_own(*face, own).value_or(1)});
      } else if (other && !is_mislabelled(*other->face)) {
        const Conflict found{/*is_duplicate=*/true, face, other, other->similarity};
        const std::string_view other_name = other->face->name;
        Conflict& best = duplicates.try_emplace(std::minmax(name, other_name), found).first->second;
        if (found.similarity > best.similarity) best = found;
      }
    }
  }
  for (const auto& [names, conflict] : duplicates) conflicts.push_back(conflict);
  std::ranges::stable_sort(conflicts, std::greater(), &Conflict::similarity);
  return conflicts;
}

}  // namespace npu
