// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/draw/text_renderer.h"
#include "npu/results/results.h"

namespace npu {

/// Draws boxes, landmarks and, given lettering, captions. Objects that `hidden` lists are pixelated
/// first, and so is any that may hold one unseen.
void annotate(const Canvas& canvas, const Results& results, const Selection& hidden,
              TextRenderer* text_renderer);

}  // namespace npu
