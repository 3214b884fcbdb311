// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>

#include "npu/preprocess/pyramid.h"
#include "npu/preprocess/resizer.h"

namespace npu {

/// The IPU's first two steps, whose result is layer 0.
struct CropScale {
  std::optional<Rect> crop;
  std::optional<Size> scale;

  /// Throws if the crop is not inside the input.
  Size output_size(Size input) const;
  bool changes(Size input) const;
};

/// Crops and scales frames of one size. It first halves the frame as often as possible, to avoid
/// aliasing.
class CropScaler {
 public:
  CropScaler(const CropScale& crop_scale, Size input, int threads);

  void frame(const Image& input, const Image& output);

 private:
  Rect crop_;
  Pyramid halves_;
  ImageResizer resizer_;
};

}  // namespace npu
