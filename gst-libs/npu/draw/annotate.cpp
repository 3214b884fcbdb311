// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/draw/annotate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "npu/image/spatial_grid.h"
#include "npu/model/model.h"

namespace npu {
namespace {

// The colours are light, so that black text is readable on them.
constexpr Pixel named_colour{80, 230, 120};
/// Indexed by Zone::Kind.
constexpr std::array<Pixel, 3> zone_colours{{{130, 190, 255}, {190, 190, 190}, {255, 140, 220}}};
constexpr std::array<Pixel, 6> label_colours{{{255, 200, 60},
                                              {90, 200, 255},
                                              {255, 150, 200},
                                              {200, 170, 255},
                                              {255, 160, 90},
                                              {120, 235, 225}}};

constexpr Pixel caption_ink{0, 0, 0};
constexpr Pixel point_colour{255, 255, 90}, limb_colour{90, 255, 140};
constexpr Pixel landmark_colour{60, 255, 255};
constexpr size_t body_keypoints = 17;
constexpr float min_keypoint_score = 0.2F;

/// The skeleton: pairs of indices into COCO's 17 keypoints.
constexpr std::array<std::array<int, 2>, 16> limbs{{{0, 1},
                                                    {0, 2},
                                                    {1, 3},
                                                    {2, 4},
                                                    {5, 6},
                                                    {5, 7},
                                                    {7, 9},
                                                    {6, 8},
                                                    {8, 10},
                                                    {5, 11},
                                                    {6, 12},
                                                    {11, 12},
                                                    {11, 13},
                                                    {13, 15},
                                                    {12, 14},
                                                    {14, 16}}};

Pixel colour_of_label(const std::string& label) {
  size_t sum = 0;
  for (const char letter : label) sum += static_cast<uint8_t>(letter);
  return label_colours[(sum + 3) % label_colours.size()];
}

Pixel colour_of(const Object& object) {
  return object.identity ? named_colour : colour_of_label(object.label);
}

/// Stepping the hue by the golden angle gives neighbouring classes distinct colours.
std::array<Pixel, 255> class_palette() {
  std::array<Pixel, 255> colours{};
  for (size_t index = 0; index < colours.size(); ++index) {
    for (size_t channel = 0; channel < 3; ++channel)
      colours[index][channel] =
          static_cast<uint8_t>(128 + 127 * std::cos(2.4 * (index + 1) + 2.094 * channel));
  }
  return colours;
}

/// A phrase for each attribute that is a class, a text or a few numbers.
std::vector<std::string> attribute_captions(const std::vector<Attribute>& attributes) {
  std::vector<std::string> phrases;
  for (const Attribute& attribute : attributes) {
    if (const auto* classes = std::get_if<std::vector<Class>>(&attribute.value)) {
      phrases.push_back(fmt::format("{} {:.2f}", classes->at(0).label, classes->at(0).score));
    }
    if (const auto* text = std::get_if<Text>(&attribute.value)) phrases.push_back(text->text);
    const auto* values = std::get_if<std::vector<float>>(&attribute.value);
    if (!values || values->size() > 4) continue;
    phrases.push_back(attribute.model->card.name);
    for (const float value : *values)
      phrases.back() += fmt::format(" {:.{}f}", value, std::abs(value) < 10 ? 2 : 0);
  }
  return phrases;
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

  void mask(const Object& object) const {
    segmentations(object.attributes);
    if (!object.mask) return;
    const Pixel colour = colour_of(object);
    const Rect rect = pixels_centred_in(object.box, canvas_.size());
    canvas_.tint(rect, rasterise(*object.mask, rect), {&colour, 1});
  }

  void segmentations(const std::vector<Attribute>& attributes) const {
    static const std::array<Pixel, 255> palette = class_palette();
    for (const Attribute& attribute : attributes) {
      const auto* segmentation = std::get_if<Segmentation>(&attribute.value);
      if (!segmentation) continue;
      const Rect rect = pixels_centred_in(segmentation->box, canvas_.size());
      canvas_.tint(rect, rasterise(*segmentation, rect), palette);
    }
  }

  void shapes(const Object& object, bool with_landmarks) const {
    if (object.corners) {
      for (Point from = object.corners->corners.back(); const Point to : object.corners->corners)
        canvas_.line(std::exchange(from, to), to, stroke_, colour_of(object));
    } else {
      canvas_.outline(object.box.pixels_in(canvas_.size()), stroke_, colour_of(object));
    }
    if (!with_landmarks) return;
    landmarks(object);
    keypoints_and_flow(object.attributes);
  }

  /// Draws the whole frame's attributes, with their text from the top left corner down.
  void heading(const std::vector<Attribute>& attributes) {
    keypoints_and_flow(attributes);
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
  void landmarks(const Object& object) const {
    if (object.landmarks.size() == body_keypoints) {
      const std::vector<float>& scores = object.landmark_scores;
      std::vector<Keypoint> points;
      for (size_t i = 0; i < body_keypoints; ++i)
        points.push_back({object.landmarks[i], scores.empty() ? 1 : scores[i]});
      keypoints(points);
      return;
    }
    // Dots would hide a small face.
    const int dot = object.box.width < 72 ? 1 : stroke_ + 1;
    for (const Point point : object.landmarks) canvas_.dot(point, dot, landmark_colour);
  }

  void keypoints_and_flow(const std::vector<Attribute>& attributes) const {
    for (const Attribute& attribute : attributes) {
      if (const auto* points = std::get_if<std::vector<Keypoint>>(&attribute.value))
        keypoints(*points);
      if (const auto* flow = std::get_if<Flow>(&attribute.value)) arrows(*flow);
    }
  }

  void keypoints(const std::vector<Keypoint>& points) const {
    const auto visible = [](const Keypoint& point) {
      return point.score.value_or(1) >= min_keypoint_score;
    };
    const bool is_body = points.size() == body_keypoints;
    for (const auto& [from, to] : std::span(limbs).first(is_body ? limbs.size() : 0)) {
      if (visible(points[from]) && visible(points[to]))
        canvas_.line(points[from].at, points[to].at, stroke_, limb_colour);
    }
    for (const Keypoint& point : points) {
      if (visible(point)) canvas_.dot(point.at, is_body ? 2 * stroke_ : 1, point_colour);
    }
  }

  /// For a sample of the cells, draws a line to where the cell has moved, with a dot at that end.
  void arrows(const Flow& flow) const {
    const int step = std::max(1, flow.grid.size.width / 32);
    for (int y = step / 2; y < flow.grid.size.height; y += step) {
      for (int x = step / 2; x < flow.grid.size.width; x += step) {
        const Point from = flow.grid.to_frame(Box::of(Rect{x, y, 1, 1}).centre()),
                    move = flow.at(x, y);
        if (std::hypot(move.x, move.y) < 1 ||
            Box::around(from, 1, 1).intersection(flow.box).area() <= 0)
          continue;
        canvas_.line(from, {from.x + move.x, from.y + move.y}, stroke_ / 2, limb_colour);
        canvas_.dot({from.x + move.x, from.y + move.y}, stroke_, point_colour);
      }
    }
  }

  /// Draws text on a filled rectangle whose bottom left corner is at (x, y). It is moved into the
  /// picture, and up or down to where it covers no other text. If there is no room, it is left out.
  void label(const std::string& text, int x, int y, int height, Pixel colour) {
    if (!text_renderer_) return;
    const AlphaMask& letters = text_renderer_->render(text, height);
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
  Painter painter(canvas, text_renderer, results.objects.size());
  painter.segmentations(results.attributes);
  for (const Object& object : results.objects) {
    if (!hides(object)) painter.mask(object);
  }
  for (const Object& object : results.objects) painter.shapes(object, !hides(object));
  painter.heading(results.attributes);
  for (const Zone& zone : results.zones) painter.zone(zone);
  // Names get their places first, and then the highest scores. Hidden objects get no caption.
  for (const bool named : {true, false}) {
    for (const Object& object : results.objects) {
      if (object.identity.has_value() == named && !hides(object)) painter.caption(object);
    }
  }
  if (text_renderer) text_renderer->end_picture();
}

}  // namespace npu
