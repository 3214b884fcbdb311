// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>

#include "npu/ipu/pyramid.h"
#include "npu/ipu/resizer.h"

namespace npu {

/// The IPU's first two steps, whose result is layer 0.
struct Framing {
  std::optional<Rect> crop;
  std::optional<Size> scale;

  /// Throws if the crop is not inside the input.
  Size output_size(Size input) const;
  bool changes(Size input) const;
};

/// Crops and scales frames of one size. It halves first as far as it can, so that it does not
/// alias.
class Framer {
 public:
  Framer(const Framing& framing, Size input, int threads);

  void frame(const Image& input, const Image& output);

 private:
  Rect crop_;
  Pyramid halves_;
  ImageResizer resizer_;
};

}  // namespace npu
