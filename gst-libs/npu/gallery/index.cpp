// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/index.h"

#include <algorithm>

#include "npu/base/error.h"

namespace npu {
namespace {

/// Whether `read` are the faces of `segment`. An embedding that was left out counts as the same.
bool has_same_faces(const GallerySegment& segment, const std::vector<Face>& read) {
  return std::ranges::equal(segment.faces(), read, [](const Face& known, const Face& face) {
    return known.id == face.id && known.name == face.name && known.source == face.source &&
           known.added == face.added &&
           (face.embedding.empty() || known.embedding == face.embedding);
  });
}

/// Takes the embeddings that were left out from `segment`. Returns whether it had all of them.
bool fill_in_embeddings(std::vector<Face>& faces, const GallerySegment* segment) {
  for (Face& face : faces) {
    if (!face.embedding.empty()) continue;
    if (!segment) return false;
    const auto same = std::ranges::lower_bound(segment->faces(), face.id, {}, &Face::id);
    if (same == segment->faces().end() || same->id != face.id) return false;
    face.embedding = same->embedding;
  }
  return true;
}

}  // namespace

GalleryIndex::GalleryIndex(Gallery::Contents contents) : model_(std::move(contents.model)) {
  for (auto first = contents.faces.begin(); first != contents.faces.end();) {
    const auto end =
        first + std::min<int64_t>(GallerySegment::max_faces, contents.faces.end() - first);
    append({std::make_move_iterator(first), std::make_move_iterator(end)});
    first = end;
  }
}

void GalleryIndex::append(std::shared_ptr<const GallerySegment> segment) {
  size_ += segment->faces().size();
  people_ += segment->people();
  segments_.push_back(std::move(segment));
}

void GalleryIndex::append(std::vector<Face> faces) {
  const size_t wanted = size_ == 0 ? faces[0].embedding.size() : dimensions();
  append(std::make_shared<GallerySegment>(std::move(faces), wanted));
}

std::optional<GalleryIndex> GalleryIndex::extended(Gallery& gallery) const {
  if (size_ == 0 || gallery.count(last_id()) != static_cast<int64_t>(size_)) return std::nullopt;
  // Another gallery may have been copied over the file.
  for (const auto& segment : {segments_.front(), segments_.back()}) {
    const std::vector<Face>& faces = segment->faces();
    const Gallery::Range range{faces[0].id - 1, faces.back().id, GallerySegment::max_faces,
                               last_id()};
    if (!has_same_faces(*segment, gallery.read(range).faces)) return std::nullopt;
  }
  return updated(gallery, true, segments_.size() - 1);
}

GalleryIndex GalleryIndex::updated(Gallery& gallery, bool same_ids, size_t trusted_segments) const {
  using Range = Gallery::Range;
  GalleryIndex next;
  size_t segment = 0;
  while (segment < trusted_segments) next.append(segments_[segment++]);
  if (segment > 0) next.model_ = model_;
  // Each read ends where an old segment does, so that a removal changes only one segment.
  for (int64_t after = next.last_id(); after != Range::highest;) {
    while (segment + 1 < segments_.size() && segments_[segment]->faces().back().id <= after)
      ++segment;
    const auto old = segments_.empty() ? nullptr : segments_[segment];
    Range range{.after = after, .limit = GallerySegment::max_faces};
    if (segment + 1 < segments_.size()) range.until = old->faces().back().id;
    if (same_ids) range.known_until = last_id();
    auto [model, faces] = gallery.read(range);
    const bool same = old && has_same_faces(*old, faces) &&
                      (next.size_ == 0 || next.dimensions() == dimensions());
    // If the old segment lacks an embedding that was left out, all are read.
    if (!same && !fill_in_embeddings(faces, old.get()))
      faces = gallery.read({range.after, range.until, range.limit}).faces;
    after = std::ssize(faces) == range.limit ? faces.back().id : range.until;
    if (faces.empty()) continue;
    if (next.model_ && (!model || model->space != next.model_->space))
      throw Error(ErrorKind::open_read, "it was replaced while it was being read");
    next.model_ = std::move(model);
    if (same) {
      next.append(old);
    } else {
      next.append(std::move(faces));
    }
  }
  return next;
}

std::vector<Neighbour> GalleryIndex::nearest(std::span<const float> query, size_t people) const {
  NeighbourSearch search{query, people};
  for (const auto& segment : segments_) segment->search(search);
  return std::move(search.found);
}

}  // namespace npu
