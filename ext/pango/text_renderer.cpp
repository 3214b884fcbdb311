// SPDX-License-Identifier: LGPL-2.1-or-later
// Renders text with Pango, in the system's fonts.
#include "npu/draw/text_renderer.h"

#include <pango/pangocairo.h>

#include <map>

#include "npu/base/handle.h"
#include "npu/base/modules.h"

namespace npu {
namespace {

constexpr size_t max_cached = 1024;
/// An unused caption stays cached for this many pictures. Each new track has a new caption, so old
/// ones must be removed.
constexpr uint64_t timeout = 100;
constexpr int widest_in_heights = 40;

class PangoTextRenderer : public TextRenderer {
 public:
  PangoTextRenderer()
      : fonts_(pango_cairo_font_map_new()),
        context_(pango_font_map_create_context(fonts_.get())),
        layout_(pango_layout_new(context_.get())) {
    pango_layout_set_single_paragraph_mode(layout_.get(), TRUE);
    pango_layout_set_ellipsize(layout_.get(), PANGO_ELLIPSIZE_MIDDLE);
    // Right-to-left names would be pushed to the far end of the widest allowed line.
    pango_layout_set_auto_dir(layout_.get(), FALSE);
    // Finding the fonts takes long enough to make a live frame late, so it is done now.
    draw("0", 16);
  }

  const AlphaMask& render(const std::string& text, int height) override {
    const auto [entry, is_new] = cache_.try_emplace({text, height});
    Line& line = entry->second;
    if (is_new) line.alpha = draw(text, height);
    line.picture = picture_;
    return line.alpha;
  }

  void end_picture() override {
    const uint64_t oldest = cache_.size() > max_cached ? 0 : timeout;
    std::erase_if(cache_,
                  [&](const auto& entry) { return picture_ - entry.second.picture > oldest; });
    ++picture_;
  }

 private:
  struct Line {
    AlphaMask alpha;
    uint64_t picture = 0;  ///< The last picture that showed this line.
  };

  AlphaMask draw(const std::string& text, int height) {
    const Handle<PangoFontDescription, pango_font_description_free> font(
        pango_font_description_from_string("Sans Bold"));
    pango_font_description_set_absolute_size(font.get(), height * PANGO_SCALE);
    pango_layout_set_font_description(layout_.get(), font.get());
    pango_layout_set_width(layout_.get(), widest_in_heights * height * PANGO_SCALE);
    const Handle<char, g_free> valid(g_utf8_make_valid(text.c_str(), -1));
    pango_layout_set_text(layout_.get(), valid.get(), -1);

    AlphaMask alpha;
    pango_layout_get_pixel_size(layout_.get(), &alpha.size.width, &alpha.size.height);
    alpha.size.width = cairo_format_stride_for_width(CAIRO_FORMAT_A8, alpha.size.width);
    alpha.coverage.resize(static_cast<size_t>(alpha.size.width) * alpha.size.height);
    const Handle<cairo_surface_t, cairo_surface_destroy> surface(
        cairo_image_surface_create_for_data(alpha.coverage.data(), CAIRO_FORMAT_A8,
                                            alpha.size.width, alpha.size.height, alpha.size.width));
    const Handle<cairo_t, cairo_destroy> cairo(cairo_create(surface.get()));
    pango_cairo_show_layout(cairo.get(), layout_.get());
    cairo_surface_flush(surface.get());
    return alpha;
  }

  // The renderer has its own font map, because the default one belongs to the thread that asks for
  // it.
  Handle<PangoFontMap, g_object_unref> fonts_;
  Handle<PangoContext, g_object_unref> context_;
  Handle<PangoLayout, g_object_unref> layout_;
  std::map<std::pair<std::string, int>, Line> cache_;
  uint64_t picture_ = 0;
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::TextRenderer, npu::PangoTextRenderer, R"(
name: pango
kind: text
)")
