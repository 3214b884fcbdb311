// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <optional>

#include "gst/npu/references.h"
#include "npu/image/orientation.h"

namespace npu {

/// What is known of the pictures that arrive at a sink pad.
struct SourcePicture {
  Orientation orientation;  ///< What still has to be done to make them upright.
  /// Their source has said how to turn them. One that says nothing, or "upright", may not know.
  bool has_stated_turn = false;
  bool is_from_picture_file = false;
  /// Their source may call itself live only because it cannot tell a recording from a camera.
  bool may_be_recording = false;
  /// A mixer has taken pictures that were not upright, which cannot be mended afterwards.
  bool was_mixed_before_upright = false;

  /// Looks at the elements upstream, since the pad's own events do not tell enough: a stream's tags
  /// come after its caps, videoflip may pass on a tag that it has already obeyed, and the decoders
  /// of still pictures drop their EXIF data.
  static SourcePicture at(GstPad* sink);
};

/// A stream-start event that says that a still picture follows, which is stored in that way. npusrc
/// sends it, because it may be reading another picture by the time an element looks upstream.
Event start_of_still(Orientation orientation);
/// Marks a stream-start event, so that `may_be_recording` is set downstream.
Event start_of_possible_recording(Event stream_start);

}  // namespace npu
