// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/draw/canvas.h"
#include "npu/results/results.h"

// Draws masks and attributes.
namespace npu {

/// Returns a light colour, so that black text is readable on it.
Pixel colour_of_label(const std::string& label);

/// These tint the areas of masks and segmentations. Call them before drawing shapes and text.
void draw_masks(const Canvas& canvas, const Object& object, Pixel colour);
void draw_masks(const Canvas& canvas, const std::vector<Attribute>& attributes);

/// For these two, `stroke` is the thickness of a line.
void draw_landmarks(const Canvas& canvas, const Object& object, int stroke);
void draw_keypoints_and_flow(const Canvas& canvas, const std::vector<Attribute>& attributes,
                             int stroke);

/// A phrase for each attribute that is a class, a text or a few numbers.
std::vector<std::string> attribute_captions(const std::vector<Attribute>& attributes);

}  // namespace npu
