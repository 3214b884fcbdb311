// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <set>
#include <string>
#include <vector>

#include "npu/image/image.h"
#include "npu/track/tracker.h"

namespace npu {

/// What must be hidden on one frame.
struct Redaction {
  enum class Extent {
    boxes,    ///< The rest of the frame is known to be clear.
    skipped,  ///< A detector skipped this frame, so nothing in it is known to be clear.
    all,      ///< The detectors' results cannot be trusted.
  };
  Extent extent = Extent::boxes;
  std::vector<Box> boxes;
  std::vector<int> objects;  ///< The sorted ids of the hidden objects, which get no caption either.
  std::string warning;       ///< Why more than the objects' boxes is hidden, or empty.
};

/// Decides what `blur` hides. It fails closed: a part of the frame is shown only if the stages'
/// records prove that a working detector searched it for every hidden label.
class Redactor {
 public:
  /// `external` names the labels whose objects the application or another plugin adds. No record
  /// says when those were searched for, so they are trusted on every frame.
  void configure(Selection hidden, const Selection& external);

  /// Call this for every frame, in order. `seconds` have passed since the frame before.
  Redaction redact(const Results& results, const Image& frame, float seconds);

  /// Forgets the objects that are being tracked.
  void flush();

 private:
  void note_external_labels(const Results& results);
  void hide_lost_objects(const Results& results, const std::set<int>& unsearched_parents,
                         const Image& frame, float seconds, Redaction& redaction);

  Selection hidden_;
  std::set<std::string> declared_external_, seen_external_;
  /// Follows the hidden objects, whether or not the pipeline has a tracker that selects them.
  Tracker tracker_;
  SceneChangeDetector scene_;
};

}  // namespace npu
