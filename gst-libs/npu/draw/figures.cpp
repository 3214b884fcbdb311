// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/draw/figures.h"

#include <cmath>

#include "npu/model/model.h"

namespace npu {
namespace {

constexpr std::array<Pixel, 6> label_colours{{{255, 200, 60},
                                              {90, 200, 255},
                                              {255, 150, 200},
                                              {200, 170, 255},
                                              {255, 160, 90},
                                              {120, 235, 225}}};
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

void draw_keypoints_and_flow(const Canvas& canvas, const std::vector<Keypoint>& points,
                             int stroke) {
  const auto visible = [](const Keypoint& point) {
    return point.score.value_or(1) >= min_keypoint_score;
  };
  const bool is_body = points.size() == body_keypoints;
  for (const auto& [from, to] : std::span(limbs).first(is_body ? limbs.size() : 0)) {
    if (visible(points[from]) && visible(points[to]))
      canvas.line(points[from].at, points[to].at, stroke, limb_colour);
  }
  for (const Keypoint& point : points) {
    if (visible(point)) canvas.dot(point.at, is_body ? 2 * stroke : 1, point_colour);
  }
}

/// For a sample of the cells, draws a line to where the cell has moved, with a dot at that end.
void draw_keypoints_and_flow(const Canvas& canvas, const Flow& flow, int stroke) {
  const int step = std::max(1, flow.grid.size.width / 32);
  for (int y = step / 2; y < flow.grid.size.height; y += step) {
    for (int x = step / 2; x < flow.grid.size.width; x += step) {
      const Point from = flow.grid.to_frame(Box::of(Rect{x, y, 1, 1}).centre()),
                  move = flow.at(x, y);
      if (std::hypot(move.x, move.y) < 1 ||
          Box::around(from, 1, 1).intersection(flow.box).area() <= 0)
        continue;
      canvas.line(from, {from.x + move.x, from.y + move.y}, stroke / 2, limb_colour);
      canvas.dot({from.x + move.x, from.y + move.y}, stroke, point_colour);
    }
  }
}

}  // namespace

Pixel colour_of_label(const std::string& label) {
  size_t sum = 0;
  for (const char letter : label) sum += static_cast<uint8_t>(letter);
  return label_colours[(sum + 3) % label_colours.size()];
}

void draw_masks(const Canvas& canvas, const Object& object, Pixel colour) {
  draw_masks(canvas, object.attributes);
  if (!object.mask) return;
  const Rect rect = pixels_centred_in(object.box, canvas.size());
  canvas.tint(rect, rasterise(*object.mask, rect), {&colour, 1});
}

void draw_masks(const Canvas& canvas, const std::vector<Attribute>& attributes) {
  for (const Attribute& attribute : attributes) {
    const auto* segmentation = std::get_if<Segmentation>(&attribute.value);
    if (!segmentation) continue;
    // Stepping the hue by the golden angle gives neighbouring classes distinct colours.
    static const auto palette = [] {
      std::array<Pixel, 255> colours{};
      for (size_t i = 0; i < colours.size() * 3; ++i) {
        const size_t index = i / 3;
        colours[index][i % 3] =
            static_cast<uint8_t>(128 + 127 * std::cos(2.4 * (index + 1) + 2.094 * (i % 3)));
      }
      return colours;
    }();
    const Rect rect = pixels_centred_in(segmentation->box, canvas.size());
    canvas.tint(rect, rasterise(*segmentation, rect), palette);
  }
}

void draw_landmarks(const Canvas& canvas, const Object& object, int stroke) {
  const auto& scores = object.landmark_scores;
  if (object.landmarks.size() == body_keypoints) {
    std::vector<Keypoint> points;
    for (size_t i = 0; i < body_keypoints; ++i)
      points.push_back({object.landmarks[i], scores.empty() ? 1 : scores[i]});
    draw_keypoints_and_flow(canvas, points, stroke);
    return;
  }
  // Dots would hide a small face.
  const int dot = object.box.width < 72 ? 1 : stroke + 1;
  for (const Point point : object.landmarks) canvas.dot(point, dot, landmark_colour);
}

void draw_keypoints_and_flow(const Canvas& canvas, const std::vector<Attribute>& attributes,
                             int stroke) {
  for (const Attribute& attribute : attributes) {
    if (const auto* points = std::get_if<std::vector<Keypoint>>(&attribute.value))
      draw_keypoints_and_flow(canvas, *points, stroke);
    if (const auto* flow = std::get_if<Flow>(&attribute.value))
      draw_keypoints_and_flow(canvas, *flow, stroke);
  }
}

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

}  // namespace npu
