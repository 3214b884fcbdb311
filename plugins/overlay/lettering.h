// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <pango/pango.h>

#include <map>
#include <string>

#include "npu/base/handle.h"
#include "npu/draw/canvas.h"

namespace npu {

/// Text in any script, set by Pango in the system's fonts.
class Lettering {
 public:
  Lettering();

  /// A Typesetter. The text is never read as markup.
  const Stencil& set(const std::string& text, int height);

 private:
  Stencil render(const std::string& text, int height);

  // A font map of its own: the default one belongs to whichever thread first asks for it.
  Handle<PangoFontMap, g_object_unref> fonts_;
  Handle<PangoContext, g_object_unref> context_;
  Handle<PangoLayout, g_object_unref> layout_;
  std::map<std::pair<std::string, int>, Stencil> cache_;
};

}  // namespace npu
