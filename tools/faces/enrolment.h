// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <string>

#include "faces/face_pipeline.h"
#include "npu/base/enum_names.h"

namespace npu {

enum class Verdict { enrolled, already_enrolled, no_face, several_faces, too_small, unreadable };

inline constexpr EnumNames<Verdict, 6> verdict_names{
    {"enrolled", "already enrolled", "no face", "several faces", "too small", "unreadable"}};

/// Which face of a photograph is the person's.
struct FaceChoice {
  /// "largest", "central", or a number that counts from 1 at the left. Empty wants there to be only
  /// one.
  std::string pick;
  int min_size = 40;

  void add_options(const Command& command);
  /// Throws if `pick` is none of those.
  void check() const;
};

struct FaceVerdict {
  Verdict verdict;
  std::string detail;
  std::optional<Embedding> embedding;  ///< Set if the face can be enrolled.
};

FaceVerdict judge(const PhotoResults& look, const FaceChoice& choice);

}  // namespace npu
