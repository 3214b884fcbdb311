// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <string>

#include "npu/draw/canvas.h"

namespace npu {

/// Renders text in any script. This is a module, since Pango's libraries take 4 MB that only an
/// overlay needs.
class TextRenderer {
 public:
  static constexpr const char* module_kind = "text";

  virtual ~TextRenderer() = default;
  /// Renders a line with letters about `height` pixels tall. The result is valid until the next
  /// call. The text is never read as markup.
  virtual const AlphaMask& render(const std::string& text, int height) = 0;
  /// Call this after each picture. All its lines stay cached, as the next picture reuses most of
  /// them.
  virtual void end_picture() = 0;
};

}  // namespace npu
