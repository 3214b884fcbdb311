// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <string>

#include "npu/draw/canvas.h"
#include "npu/results/results.h"

namespace npu {

/// Sets a line of text whose letters are about `height` pixels tall. The stencil is valid until the
/// next call.
using Typesetter = std::function<const Stencil&(const std::string& text, int height)>;

/// Draws boxes, landmarks and captions. Objects that `hidden` lists are pixelated first.
void annotate(const Canvas& canvas, const Results& results, const Selection& hidden,
              const Typesetter& typeset);

}  // namespace npu
