// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/draw/annotate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "npu/draw/figures.h"
#include "npu/image/spatial_grid.h"

namespace npu {
namespace {

// The colours are light, so that black text is readable on them.
constexpr Pixel named_colour{80, 230, 120};
constexpr Pixel caption_ink{0, 0, 0};
/// Indexed by Zone::Kind.
constexpr std::array<Pixel, 3> zone_colours{{{130, 190, 255}, {190, 190, 190}, {255, 140, 220}}};

Pixel colour_of(const Object& object) {
  return object.identity ? named_colour : colour_of_label(object.label);
}

/// Draws at a size that suits the picture.
class Painter {
 public:
  Painter(const Canvas& canvas, TextRenderer* text_renderer, size_t objects)
      : canvas_(canvas),
        text_renderer_(text_renderer),
        side_(std::min(canvas.size().width, canvas.size().height)),
        stroke_(2 * std::max(1, side_ / 540)),
        label_grid_(canvas.size(), objects) {}

  void shapes(const Object& object, bool with_landmarks) const {
    if (object.corners) {
      for (Point from = object.corners->corners.back(); const Point to : object.corners->corners)
        canvas_.line(std::exchange(from, to), to, stroke_, colour_of(object));
    } else {
      canvas_.outline(object.box.pixels_in(canvas_.size()), stroke_, colour_of(object));
    }
    if (!with_landmarks) return;
    draw_landmarks(canvas_, object, stroke_);
    draw_keypoints_and_flow(canvas_, object.attributes, stroke_);
  }

  /// Draws the whole frame's attributes, with their text from the top left corner down.
  void heading(const std::vector<Attribute>& attributes) {
    draw_keypoints_and_flow(canvas_, attributes, stroke_);
    int bottom = 0;
    for (const std::string& phrase : attribute_captions(attributes)) {
      label(phrase, 0, bottom += text_height() * 5 / 4, text_height(), colour_of_label(""));
    }
  }

  void zone(const Zone& zone) {
    const bool is_line = zone.kind == Zone::Kind::line;
    const Pixel colour = zone_colours.at(static_cast<size_t>(zone.kind));
    for (size_t i = 0; i < (is_line ? 1 : zone.points.size()); ++i) {
      canvas_.line(zone.points[i], zone.points[(i + 1) % zone.points.size()], stroke_, colour);
    }
    std::string text = zone.name;
    if (zone.kind == Zone::Kind::area) text += fmt::format(": {}", zone.count);
    if (is_line) {
      text += fmt::format(": {} forward, {} back", zone.totals.forward, zone.totals.backward);
      // A tick from the middle points forward.
      const Point from = zone.points[0], to = zone.points[1];
      const Point middle{(from.x + to.x) / 2, (from.y + to.y) / 2};
      const float reach =
          static_cast<float>(text_height()) / std::hypot(to.x - from.x, to.y - from.y);
      canvas_.line(middle, {middle.x - (to.y - from.y) * reach, middle.y + (to.x - from.x) * reach},
                   stroke_, colour);
    }
    const Rect corner = Box{zone.points[0].x, zone.points[0].y, 0, 0}.pixels_in(canvas_.size());
    label(text, corner.x, corner.y, text_height(), colour);
  }

  void caption(const Object& object) {
    const Rect box = object.box.pixels_in(canvas_.size());
    if (box.empty()) return;
    std::string text = object.identity  ? fmt::format("{} {:.2f}", object.identity->name,
                                                      object.identity->similarity)
                       : object.track() ? fmt::format("{} #{}", object.label, *object.track())
                                        : fmt::format("{} {:.2f}", object.label, object.score);
    for (const std::string& phrase : attribute_captions(object.attributes)) text += ", " + phrase;
    for (const ZonePresence& presence : object.zones) {
      if (presence.seconds) text += fmt::format(", {} {:.0f} s", presence.zone, *presence.seconds);
    }
    // In a crowd, captions of the full size would cover the neighbours. Names always get the full
    // size.
    const int full = text_height();
    label(text, box.x, box.y, object.identity ? full : std::clamp(box.width / 5, 10, full),
          colour_of(object));
  }

 private:
  /// Draws text on a filled rectangle whose bottom left corner is at (x, y). It is moved into the
  /// picture, and up or down to where it covers no other text. If there is no room, it is left out.
  void label(const std::string& text, int x, int y, int height, Pixel colour) {
    if (!text_renderer_) return;
    const AlphaMask& letters = text_renderer_->set(text, height);
    const int inset = height / 4, line = letters.size.height;
    const int width = letters.size.width + 2 * inset;
    const int left = std::max(0, std::min(x, canvas_.size().width - width));
    for (const int lines_down : {0, 1, -1, 2, -2, 3, -3, 4, -4}) {
      const int top =
          std::max(0, std::min(y + (lines_down - 1) * line, canvas_.size().height - line));
      const Rect background{left, top, width, line};
      if (!claim(background)) continue;
      canvas_.fill(background, colour);
      canvas_.stamp(letters, left + inset, top, caption_ink);
      return;
    }
  }

  /// Returns false if some text is there already.
  bool claim(const Rect& place) {
    const auto is_covered = [&](size_t other) {
      return !labels_[other].intersection(place).empty();
    };
    if (std::ranges::any_of(label_grid_.of(Box::of(place)), is_covered)) return false;
    label_grid_.add(Box::of(place), labels_.size());
    labels_.push_back(place);
    return true;
  }

  int text_height() const { return std::max(14, side_ / 32); }

  const Canvas& canvas_;
  TextRenderer* text_renderer_;
  int side_;
  int stroke_;
  std::vector<Rect> labels_;
  SpatialGrid label_grid_;
};

}  // namespace

void annotate(const Canvas& canvas, const Results& results, const Redaction& redaction,
              TextRenderer* text_renderer) {
  const auto hides = [&](const Object& object) {
    return std::ranges::binary_search(redaction.objects, object.id);
  };
  for (const Box& box : redaction.boxes) canvas.pixelate(box.pixels_in(canvas.size()));
  draw_masks(canvas, results.attributes);
  for (const Object& object : results.objects) {
    if (!hides(object)) draw_masks(canvas, object, colour_of(object));
  }
  Painter painter(canvas, text_renderer, results.objects.size());
  for (const Object& object : results.objects) painter.shapes(object, !hides(object));
  painter.heading(results.attributes);
  for (const Zone& zone : results.zones) painter.zone(zone);
  // Names get their places first, and then the highest scores. Hidden objects get no caption.
  for (const bool named : {true, false}) {
    for (const Object& object : results.objects) {
      if (object.identity.has_value() == named && !hides(object)) painter.caption(object);
    }
  }
  if (text_renderer) text_renderer->finish();
}

}  // namespace npu
