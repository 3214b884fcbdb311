// SPDX-License-Identifier: LGPL-2.1-or-later
#include "eval/box_task.h"

#include <algorithm>
#include <set>
#include <utility>

namespace npu {

void BoxTask::add_image(const std::string& path, Size size, std::vector<Truth> truths) {
  for (Truth& truth : truths) {
    Counts& counts = counts_[plain_label(truth.label)];
    counts.name = std::exchange(truth.label, plain_label(truth.label));
    counts.truths += truth.difficult ? 0 : 1;
  }
  images.push_back(path);
  sizes_.push_back(size);
  truths_.push_back(std::move(truths));
}

void BoxTask::add(size_t image, const Json& line) {
  std::vector<Json> objects = line.at("objects");
  std::ranges::stable_sort(objects, std::greater(),
                           [](const Json& object) { return object.at("score").get<float>(); });
  std::set<const Truth*> found;
  for (const Json& object : objects) {
    const std::string label = only_label_.empty() ? plain_label(object.at("label")) : only_label_;
    const Box box = box_in(line, object, sizes_[image]);
    const Truth* nearest = nullptr;
    float best = 0;
    for (const Truth& truth : truths_[image]) {
      const float overlap = truth.label == label ? iou(truth.box, box) : 0;
      if (!(overlap >= 0.5F && overlap > best)) continue;
      nearest = &truth;
      best = overlap;
    }
    if (only_label_.empty()) note_label(label, counts_.contains(label));
    if (!counts_.contains(label) || (nearest && nearest->difficult)) continue;
    counts_[label].results.emplace_back(object.at("score"),
                                        nearest && found.insert(nearest).second);
  }
}

Json BoxTask::score() {
  require_a_known_label();
  Json classes = Json::object();
  double sum = 0, found = 0, all = 0;
  for (auto& [label, counts] : counts_) {
    if (counts.truths == 0) continue;
    std::ranges::stable_sort(counts.results, std::greater(), &std::pair<float, bool>::first);
    auto right =
        static_cast<double>(std::ranges::count_if(counts.results, &std::pair<float, bool>::second));
    found += right;
    all += counts.truths;
    double area = 0, envelope = 0;
    for (size_t i = counts.results.size(); i-- > 0;) {
      if (!counts.results[i].second) continue;
      envelope = std::max(envelope, right-- / static_cast<double>(i + 1));
      area += envelope / counts.truths;
    }
    classes[counts.name] = area;
    sum += area;
  }
  Json figures{{figure_, sum / static_cast<double>(std::max<size_t>(1, classes.size()))},
               {"recall", found / std::max(1.0, all)}};
  if (only_label_.empty()) figures["classes"] = classes;
  return figures;
}

}  // namespace npu
