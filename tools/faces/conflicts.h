// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "npu/gallery/index.h"

// Finds the faces of a gallery that contradict their names.
namespace npu {

/// For each of `faces`, the stored face of another name that is most similar to it. The name is
/// empty if there is none. Only a part of the gallery is in memory at a time.
std::vector<Identity> nearest_other_names(Gallery& gallery, std::span<const Face> faces);

/// Two names that seem to be one person, or a picture that is unlike the others of its name.
struct Conflict {
  bool is_duplicate;
  const Face* face;
  std::optional<Neighbour> other;  ///< The face of another name that it matches.
  float similarity;                ///< To `other`, or else to the nearest picture of its own name.
};

/// `gallery` must outlive the result. `progress` gets the number of faces that are done.
std::vector<Conflict> find_conflicts(const GalleryIndex& gallery, float threshold,
                                     const std::function<void(size_t)>& progress);

}  // namespace npu
