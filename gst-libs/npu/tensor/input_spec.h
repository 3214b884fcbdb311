// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "npu/image/colour.h"
#include "npu/image/geometry.h"
#include "npu/tensor/tensor.h"

namespace npu {

enum class PixelFormat { rgb, bgr, rgba, bgra, gray, yuv444, nv12, featuremap };
enum class Layout { nchw, nhwc };
enum class Fit { stretch, letterbox, letterbox_corner, center_crop, align, enclose, text_line };

inline constexpr EnumNames<PixelFormat, 8> pixel_format_names{
    {"rgb", "bgr", "rgba", "bgra", "gray", "yuv444", "nv12", "featuremap"}};
inline constexpr EnumNames<Layout, 2> layout_names{{"nchw", "nhwc"}};
inline constexpr EnumNames<Fit, 7> fit_names{
    {"stretch", "letterbox", "letterbox-corner", "center-crop", "align", "enclose", "text-line"}};

/// How a picture becomes a model's input: the `input` section of a card.
struct InputSpec {
  /// The largest stride of the usual detectors.
  static constexpr int size_step = 32;

  PixelFormat format = PixelFormat::rgb;
  std::array<float, 4> mean{0, 0, 0, 0};
  std::array<float, 4> scale{1, 1, 1, 1};
  Colorimetry colorimetry;  ///< Used by gray, yuv444 and nv12.
  Size size;                ///< A side is 0 until the card or the model gives it.
  std::optional<Layout> layout;

  Fit fit = Fit::stretch;
  Pixel pad{0, 0, 0};  ///< Red, green and blue wherever the input shows no picture.
  /// Fit::center_crop keeps this fraction of the largest centred crop with the input's proportions.
  float crop_fraction = 1;
  /// An object's box is enlarged by this factor, and then moved and shrunk to lie inside the frame.
  float context = 1;
  /// Where Fit::align puts the landmarks, in input pixels. Empty means the usual five face points.
  std::vector<Point> points;
  /// Which of an object's landmarks go on `points`. Empty means all, in order.
  std::vector<int> landmarks;

  /// For a letterbox: the maximum length of the picture's shorter and longer side; 0 for no limit.
  int short_side = 0, long_side = 0;
  /// For a letterbox: the model takes any multiple of `size_step` up to `size`, so an input needs
  /// almost no bars.
  bool reshape = false;
  /// The longer side, in input pixels, of the smallest objects that a detector finds reliably. 0
  /// means that the card does not say.
  int object_size = 0;
  int frames = 1;           ///< 2 means the previous frame, then the current one.
  int sampling_ratio = 2;   ///< ROIAlign's points along each side of a bin; 0 is one for each cell.
  std::string name;         ///< The tensor to fill, for a runtime that can start at any tensor.
  bool v_before_u = false;  ///< The chip's nv12 is really NV21.

  int channels() const;
  /// Whether the fit keeps the picture's proportions and pads the rest, as `reshape` needs.
  bool pads() const {
    return fit == Fit::letterbox || fit == Fit::letterbox_corner || fit == Fit::text_line;
  }
  /// Resets the mean and the scale, for a model whose compiler has built them into it.
  void clear_normalisation();
};

/// Resolves `spec`'s size and layout against a model's inputs, and returns the inputs' shapes for a
/// batch of at most `batch`. Throws if they disagree, or if neither side gives a size.
std::vector<Shape> resolve_input(InputSpec& spec, std::span<const TensorInfo> inputs, int batch);

}  // namespace npu
