// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "eval/mot_scores.h"

// The MOTChallenge's folders and text files.
namespace npu {

struct MotSequence {
  std::string name, folder;
  Size frame;
  double frame_rate = 0;
  size_t length = 0;
  std::string pictures;  ///< Their folder, which may not exist.

  /// The sequences in the sub-folders of `folder`, or the one in `folder` itself.
  static std::vector<MotSequence> find(const std::string& folder);

  MotFrames read_labels() const;
  MotFrames read_detections() const;
  /// Reads a file of lines `frame,id,left,top,width,height[,score]`. It may be compressed.
  MotFrames read_boxes(const std::string& path, bool has_classes = false) const;
};

/// Throws if a frame has one id twice. `origin` names the boxes in the message.
void require_unique_ids(const MotFrames& frames, const std::string& origin);
std::string to_mot_text(const MotFrames& frames);

}  // namespace npu
