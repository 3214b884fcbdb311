// SPDX-License-Identifier: LGPL-2.1-or-later
#include "propose/consistency.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace npu {
namespace {

constexpr float confident_score = 0.4F;

/// Landmarks that are scaled wrongly leave their box.
float share_of_landmarks_inside(const Object& object) {
  const Box surroundings = object.box.grown(0.5F);
  const auto inside = std::ranges::count_if(object.landmarks, [&](Point point) {
    return Box::around(point, 1, 1).intersection(surroundings).area() > 0;
  });
  const bool may_be_hidden = !object.landmark_scores.empty() || object.landmarks.empty();
  return may_be_hidden ? 1
                       : static_cast<float>(inside) / static_cast<float>(object.landmarks.size());
}

bool touches_edge(const Box& box, const Box& picture) {
  return box.x < 1 || box.y < 1 || box.right() > picture.width - 1 ||
         box.bottom() > picture.height - 1;
}

Consistency compare_objects(const ViewResults& original, const ViewResults& other) {
  Consistency consistency;
  const std::vector<Object>& others = other.results.objects;
  const bool has_same_scores =
      std::ranges::equal(original.results.objects, others, {}, &Object::score, &Object::score);
  std::vector<bool> taken(others.size());
  for (const Object& object : original.results.objects) {
    float overlap = 0.5F;
    std::optional<size_t> match;
    for (size_t i = 0; i < others.size(); ++i) {
      const float own = iou(object.box, others[i].box);
      if (taken[i] || others[i].label != object.label || own <= overlap) continue;
      overlap = own;
      match = i;
    }
    const int confident = object.score >= confident_score ? 1 : 0;
    consistency.confident += confident;
    if (!match) {
      consistency.strength -= object.score * object.score / 4;
      continue;
    }
    taken[*match] = true;
    // A large box may overlap itself as well without having moved, or after it has been clipped.
    const Box picture = Box::of(original.results.frame);
    if (iou(object.box, other.unmoved(others[*match].box).intersection(picture)) >= overlap ||
        object.box.area() > 0.9F * picture.area() ||
        (has_same_scores && touches_edge(object.box, picture)))
      continue;
    const float score = std::min(object.score, others[*match].score);
    consistency.strength += score * score * (2 * overlap - 1) * share_of_landmarks_inside(object);
    consistency.stable += confident;
  }
  for (size_t i = 0; i < others.size(); ++i)
    consistency.strength -= taken[i] ? 0 : others[i].score * others[i].score / 4;
  return consistency;
}

/// A mirror exchanges left and right, so each point is compared with the nearest.
Consistency compare(const std::vector<Keypoint>& points, const std::vector<Keypoint>& others,
                    const ViewResults& view) {
  const float tolerance = 0.05F * std::max(view.region.width, view.region.height);
  const auto agreement = [&](const Affine& map) {
    double sum = 0;
    for (const Keypoint& point : points) {
      float best = 0;
      for (const Keypoint& other : others) {
        const Point at = map(other.at);
        const float near = 1 - std::hypot(at.x - point.at.x, at.y - point.at.y) / tolerance;
        best = std::max(best,
                        near * std::min({point.score.value_or(1), other.score.value_or(1), 1.F}));
      }
      sum += best / static_cast<double>(points.size());
    }
    return sum;
  };
  double score = 0;
  for (const Keypoint& point : points)
    score += point.score.value_or(1) / static_cast<double>(points.size());
  // Scores far above 1 come from an input that is out of range.
  if (score > 1.2) return {0, 1, 0};
  const double moved = agreement({}), unmoved = agreement(view.unmoved);
  const bool is_confident = score >= confident_score;
  return {std::max(0.0, moved - unmoved), is_confident ? 1.0 : 0,
          is_confident && moved > unmoved && moved > 0.4 * score ? 1.0 : 0};
}

/// Compares the classes at a grid of points, where either is not the background.
Consistency compare(const Segmentation& own, const Segmentation& other, const ViewResults& view) {
  constexpr int steps = 32;
  const auto class_at = [](const Segmentation& map, const Affine& moved, Point point) {
    const Point cell = map.grid.to_frame.then(moved).inverse()(point);
    return map.grid.at(static_cast<int>(cell.x), static_cast<int>(cell.y));
  };
  const Affine to_picture = Affine::between(Box::of(Size{steps, steps}), view.region);
  double visible = 0;
  const auto agreement = [&](const Affine& moved) {
    double same = 0, either = 0;
    visible = 0;
    for (int i = 0; i < steps * steps; ++i) {
      const Point point = to_picture(Box::of(Rect{i % steps, i / steps, 1, 1}).centre());
      const int a = class_at(own, {}, point), b = class_at(other, moved, point);
      visible += a != 0 ? 1.0 / (steps * steps) : 0;
      either += a != 0 || b != 0 ? 1 : 0;
      same += a != 0 && a == b ? 1 : 0;
    }
    return same / std::max(either, 1.0);
  };
  const double moved = agreement({}), unmoved = agreement(view.unmoved);
  if (visible < 0.01) return {};
  const bool follows = moved > unmoved + 0.02;
  return {follows ? moved * moved : 0, 1, follows && moved > 0.6 ? 1.0 : 0};
}

/// For results that have no place: from 0 for different ones to 1 for the same, sure one.
struct Similarity {
  double amount = 0;
  bool confident = false, same = false;
};

Similarity similarity_of(const Results& a, const Results& b) {
  if (!a.embeddings.empty() && !b.embeddings.empty()) {
    const auto &own = a.embeddings[0].values, &other = b.embeddings[0].values;
    const double cosine = std::inner_product(own.begin(), own.end(), other.begin(), 0.0);
    return {cosine, true, cosine > 0.7};
  }
  if (a.attributes.empty()) return {};
  const Attribute::Value nothing;
  const Attribute::Value& other = b.attributes.empty() ? nothing : b.attributes[0].value;
  if (const auto* text = std::get_if<Text>(&a.attributes[0].value)) {
    const auto* again = std::get_if<Text>(&other);
    const bool same = again && again->text == text->text;
    // A few characters are read into anything.
    const double weight = std::min(1.0, static_cast<double>(text->text.size()) / 6);
    return {same ? weight * std::min(text->score, again->score) : 0,
            text->score >= 0.6F && text->text.size() >= 3, same};
  }
  const auto* classes = std::get_if<std::vector<Class>>(&a.attributes[0].value);
  const auto* others = std::get_if<std::vector<Class>>(&other);
  if (!classes || !others) return {};
  Similarity similarity{0, classes->front().score >= 0.2F,
                        classes->front().index == others->front().index};
  for (const Class& one : *classes) {
    const auto found = std::ranges::find(*others, one.index, &Class::index);
    if (found != others->end()) similarity.amount += std::min(one.score, found->score);
  }
  return similarity;
}

/// What an image's views have in common, less what they have in common with the other images.
Consistency compare_with_others(const std::vector<ImageViews>& images, size_t index, size_t view) {
  const Results& original = images[index].front().results;
  const Similarity own = similarity_of(original, images[index][view].results);
  // With one image, a result that ignores the picture would look the same.
  double by_chance = images.size() > 1 ? 0 : 1, same_by_chance = by_chance;
  for (const ImageViews& other : images) {
    if (&other == &images[index]) continue;
    const Similarity similarity = similarity_of(original, other[view].results);
    by_chance += similarity.amount / static_cast<double>(images.size() - 1);
    same_by_chance += (similarity.same ? 1 : 0) / static_cast<double>(images.size() - 1);
  }
  return {own.amount - by_chance, own.confident ? 1.0 : 0,
          own.confident && own.same && same_by_chance < 0.6 ? 1.0 : 0};
}

template <class Value>
const Value* attribute_of(const ViewResults& view) {
  const std::vector<Attribute>& all = view.results.attributes;
  return all.empty() ? nullptr : std::get_if<Value>(&all[0].value);
}

Consistency compare_view(const std::vector<ImageViews>& images, size_t index, size_t view) {
  const ViewResults &original = images[index].front(), &other = images[index][view];
  if (const auto* points = attribute_of<std::vector<Keypoint>>(original)) {
    const auto* others = attribute_of<std::vector<Keypoint>>(other);
    return others ? compare(*points, *others, other) : Consistency();
  }
  if (const auto* map = attribute_of<Segmentation>(original)) {
    const auto* others = attribute_of<Segmentation>(other);
    return others ? compare(*map, *others, other) : Consistency();
  }
  if (original.results.attributes.empty() && original.results.embeddings.empty())
    return compare_objects(original, other);
  return compare_with_others(images, index, view);
}

}  // namespace

double Consistency::significant_ratio() const {
  return 1.08 + 0.5 / std::sqrt(std::max(stable, 1.0));
}

std::vector<Consistency> consistency_by_image(const std::vector<ImageViews>& images) {
  std::vector<Consistency> all;
  for (size_t index = 0; index < images.size(); ++index) {
    Consistency sum;
    for (size_t view = 1; view < images[index].size(); ++view)
      sum += compare_view(images, index, view);
    const auto count = static_cast<double>(images[index].size() - 1);
    all.push_back({sum.strength / count, sum.confident / count, sum.stable / count});
  }
  return all;
}

Consistency& Consistency::operator+=(const Consistency& other) {
  return *this = {strength + other.strength, confident + other.confident, stable + other.stable};
}

void CentreSpread::add(const std::vector<Object>& all) {
  std::vector<bool> taken(all.size());
  for (size_t best = 0; best < all.size() && all[best].score >= confident_score; ++best) {
    if (taken[best]) continue;
    const Box& box = all[best].box;
    double distances = 0, neighbours = 0;
    for (size_t i = best + 1; i < all.size(); ++i) {
      if (taken[i] || iou(box, all[i].box) < 0.3F) continue;
      taken[i] = true;
      const Point a = box.centre(), b = all[i].box.centre();
      distances += std::hypot(a.x - b.x, a.y - b.y);
      ++neighbours;
    }
    if (neighbours == 0) continue;
    sum += distances / neighbours;
    ++count;
  }
}

}  // namespace npu
