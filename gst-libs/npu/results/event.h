// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npu/base/enum_names.h"
#include "npu/results/results.h"

namespace npu {

/// An object that was found inside a tracked one, as it was last seen. It holds no embedding.
struct Child {
  std::string label;
  float score = 0;
  Box box;
  std::optional<int64_t> track;
  std::optional<Identity> identity;
  std::vector<Attribute> attributes;
  std::vector<Child> children;
};

/// Something that happened to a track.
struct TrackEvent {
  enum class Kind { appeared, named, entered, exited, crossed, left };
  static constexpr EnumNames<Kind, 6> kind_names{
      {"appeared", "named", "entered", "exited", "crossed", "left"}};

  Kind kind = Kind::appeared;
  int64_t track = 0;
  int tracker = 0;
  int64_t visit = 0;                 ///< Counts from 1. A track may hold several visits.
  std::string label;                 ///< The one that it has had most often.
  Box box;                           ///< Where the track was last seen.
  std::optional<Identity> identity;  ///< The latest identity of the track or its child.
  double seconds = 0;                ///< From its first sighting to its last.
  std::vector<std::string> zones;    ///< Every zone that the track has been in.
  std::string place;                 ///< The zone or line of this event.
  bool forward = false;              ///< The direction in which the line was crossed.
  std::vector<Attribute> attributes;
  std::vector<Child> children;

  // Only a `left` event has these.
  std::optional<Embedding> embedding;  ///< Fused from the views of the track or its child.
  std::string crop;                    ///< The file that holds its best view.
};

}  // namespace npu
