// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/draw/privacy.h"
#include "npu/draw/text_renderer.h"
#include "npu/results/results.h"

namespace npu {

/// Pixelates the redaction's boxes, and then draws boxes, landmarks and, given a renderer,
/// captions.
void annotate(const Canvas& canvas, const Results& results, const Redaction& redaction,
              TextRenderer* text_renderer);

}  // namespace npu
