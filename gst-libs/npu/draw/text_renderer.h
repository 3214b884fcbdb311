// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <string>

#include "npu/draw/canvas.h"

namespace npu {

/// Text in any script. It is a module, since Pango's libraries take 4 MB that only an overlay
/// needs.
class TextRenderer {
 public:
  static constexpr const char* module_kind = "text";

  virtual ~TextRenderer() = default;
  /// A line whose letters are about `height` pixels tall, valid until the next call. The text is
  /// never read as markup.
  virtual const AlphaMask& set(const std::string& text, int height) = 0;
  /// Ends a picture. Its lines are kept, however many, since the next will want most of them.
  virtual void finish() = 0;
};

}  // namespace npu
