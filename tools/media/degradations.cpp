// SPDX-License-Identifier: LGPL-2.1-or-later
#include "media/degradations.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace npu {
namespace {

// The standard library's distributions differ between its versions, so these two replace them.
double uniform_between(double low, double high, std::mt19937& random) {
  return low + (high - low) * static_cast<double>(random()) / std::mt19937::max();
}

/// The sum of four random bytes is nearly normal, with a mean of 510 and a deviation of 147.8.
double standard_normal(std::mt19937& random) {
  const auto bits = random();
  const auto sum = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24);
  return (static_cast<double>(sum) - 510) / 147.8;
}

uint8_t nearest_level(double value) {
  return static_cast<uint8_t>(std::lrint(std::clamp(value, 0.0, 255.0)));
}

Pixel& pixel_at(Colours& picture, int x, int y) {
  return picture.pixels[static_cast<size_t>(y) * picture.size.width + x];
}

void blend_into(Pixel& pixel, Pixel colour, double opacity) {
  for (size_t i = 0; i < pixel.size(); ++i)
    pixel[i] = nearest_level(pixel[i] + opacity * (colour[i] - pixel[i]));
}

/// Exponential smoothing, forwards and backwards, of the values that lie `step` apart. Its variance
/// is 2 pole / (1 - pole)^2.
void smooth_both_ways(std::span<float> values, size_t step, float pole) {
  for (size_t i = step; i < values.size(); ++i) values[i] += pole * (values[i - step] - values[i]);
  for (size_t i = values.size() - step; i-- > 0;)
    values[i] += pole * (values[i + step] - values[i]);
}

/// Maps the 112x112 square in which ArcFace aligns a face onto the picture.
Affine placement_of_face(const Object& face) {
  constexpr std::array<Point, 5> landmarks{{{38, 52}, {74, 52}, {56, 72}, {42, 92}, {71, 92}}};
  constexpr Box usual_box{16, 8, 80, 110};
  const auto aligned = face.landmarks.size() == landmarks.size()
                           ? Affine::similarity(landmarks, face.landmarks)
                           : std::nullopt;
  return aligned.value_or(Affine::between(usual_box, face.box));
}

}  // namespace

/// Repeated smoothing tends to a Gaussian, and takes the same time for any deviation.
void soften(Colours& picture, double deviation) {
  constexpr int passes = 6;
  const double variance = deviation * deviation / passes;
  const auto pole = static_cast<float>((1 + variance - std::sqrt(1 + 2 * variance)) / variance);
  const size_t row = size_t{3} * picture.size.width;
  std::vector<float> values;
  for (const Pixel& pixel : picture.pixels) values.insert(values.end(), pixel.begin(), pixel.end());
  for (int pass = 0; pass < passes; ++pass) {
    for (size_t start = 0; start < values.size(); start += row)
      smooth_both_ways(std::span(values).subspan(start, row), 3, pole);
    smooth_both_ways(values, row, pole);
  }
  for (size_t i = 0; i < values.size(); ++i)
    picture.pixels[i / 3][i % 3] = nearest_level(values[i]);
}

void shrink_and_enlarge(Colours& picture, double side) {
  const Size size = picture.size;
  const double scale = side / std::min(size.width, size.height);
  if (scale >= 1) return;
  const auto shrunk = [&](int length) { return std::max<int>(1, std::lround(scale * length)); };
  picture = resized(resized(picture, {shrunk(size.width), shrunk(size.height)}), size);
}

void darken(Colours& picture, double white, std::mt19937& random) {
  constexpr double noise_in_levels = 6;
  for (Pixel& pixel : picture.pixels) {
    const double luma = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];  // BT.601
    pixel.fill(nearest_level(luma * white / 255 + noise_in_levels * standard_normal(random)));
  }
}

void add_noise(Colours& picture, double deviation, std::mt19937& random) {
  for (Pixel& pixel : picture.pixels) {
    for (uint8_t& level : pixel) level = nearest_level(level + deviation * standard_normal(random));
  }
}

void add_rain(Colours& picture, std::mt19937& random) {
  constexpr Pixel haze{160, 160, 160}, water{225, 230, 235};
  for (Pixel& pixel : picture.pixels) blend_into(pixel, haze, 0.15);

  // All lengths go with the picture's height, so that it looks the same at any resolution.
  const auto [width, height] = picture.size;
  const int streaks = 400 * width / height, thickness = 1 + height / 720;
  for (int streak = 0; streak < streaks; ++streak) {
    const auto length = static_cast<int>(height * uniform_between(0.03, 0.08, random));
    const auto top = static_cast<int>(uniform_between(-length, height, random));
    const double start = uniform_between(-length, width, random);
    const double slant = uniform_between(0.1, 0.2, random);
    const double opacity = uniform_between(0.2, 0.5, random);
    for (int y = std::max(top, 0); y < std::min(top + length, height); ++y) {
      const auto left = static_cast<int>(start + slant * (y - top));
      for (int x = std::max(left, 0); x < std::min(left + thickness, width); ++x)
        blend_into(pixel_at(picture, x, y), water, opacity);
    }
  }
}

void draw_mask(Colours& picture, const Object& face, std::mt19937& random) {
  constexpr std::array<Pixel, 7> cloths{{{150, 200, 230},
                                         {240, 240, 240},
                                         {25, 25, 28},
                                         {125, 125, 130},
                                         {35, 50, 95},
                                         {140, 200, 175},
                                         {225, 170, 185}}};
  const Pixel cloth = cloths.at(random() % cloths.size());
  // In the aligned square, from the bridge of the nose round the chin.
  std::vector<Point> outline{{56, 61},  {72, 66},  {93, 67}, {91, 94}, {76, 114},
                             {56, 121}, {36, 114}, {21, 94}, {19, 67}, {40, 66}};
  for (Point& point : outline) {
    point.x += static_cast<float>(uniform_between(-2, 2, random));
    point.y += static_cast<float>(uniform_between(-2, 2, random));
  }
  const double pleat = uniform_between(9, 16, random);

  const Affine to_picture = placement_of_face(face), to_square = to_picture.inverse();
  const Rect area = to_picture(Box{16, 58, 80, 66}).pixels_in(picture.size);
  for (int y = area.y; y < area.bottom(); ++y) {
    for (int x = area.x; x < area.right(); ++x) {
      const Point place = to_square(Box::of(Rect{x, y, 1, 1}).centre());
      if (!contains(outline, place)) continue;
      Pixel shaded = cloth;
      blend_into(shaded, {0, 0, 0}, 0.1 * std::fmod(place.y, pleat) / pleat);
      const double pixels_from_edge = distance_to_edge(outline, place) * to_picture.step_x();
      blend_into(pixel_at(picture, x, y), shaded, std::min(1.0, pixels_from_edge));
    }
  }
}

void widen_to_panorama(Colours& picture) {
  const auto [width, height] = picture.size;
  Colours wide{{height * 32 / 9, height}, {}};
  if (wide.size.width > max_side) {
    throw Error("the panorama would be {}, past the limit of {} a side. Use a smaller clip.",
                to_string(wide.size), max_side);
  }
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < wide.size.width; ++x) {
      const bool is_mirrored = x / width % 2 == 1;
      wide.pixels.push_back(pixel_at(picture, is_mirrored ? width - 1 - x % width : x % width, y));
    }
  }
  picture = std::move(wide);
}

}  // namespace npu
