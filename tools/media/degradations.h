// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <random>

#include "media/photograph.h"
#include "npu/results/results.h"

// What a poor camera, the weather or a mask does to a picture.
namespace npu {

/// A Gaussian blur. `deviation` is in pixels.
void soften(Colours& picture, double deviation);
/// Shrinks the picture until its shorter side has `side` pixels, and enlarges it again.
void shrink_and_enlarge(Colours& picture, double side);
/// Makes the picture grey, with white at the level `white`, and adds a sensor's noise.
void darken(Colours& picture, double white, std::mt19937& random);
/// `deviation` is in levels. Each channel gets noise of its own.
void add_noise(Colours& picture, double deviation, std::mt19937& random);
void add_rain(Colours& picture, std::mt19937& random);
/// Covers the nose and the mouth. The five landmarks place the mask, or else the box does.
void draw_mask(Colours& picture, const Object& face, std::mt19937& random);
/// Continues the picture to the right with its mirror images, or cuts it off, at 32:9.
void widen_to_panorama(Colours& picture);

}  // namespace npu
