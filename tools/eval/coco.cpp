// SPDX-License-Identifier: LGPL-2.1-or-later
// COCO: one JSON file of instances, and the images somewhere under the folder.
#include <algorithm>
#include <cmath>
#include <map>

#include "eval/coco_scores.h"
#include "eval/task.h"
#include "npu/base/file.h"
#include "npu/image/image.h"

namespace npu {
namespace {

class Coco : public Task {
 public:
  explicit Coco(const DataOptions& options) : results_path_(options.coco_results) {
    const FileIndex files(options.folder);
    std::vector<std::string> usual{
        "annotations/instances_val2017.json", "instances_val2017.json",
        "annotations/instances_val2014.json", "annotations/instances_train2017.json",
        "instances_train2017.json",           "_annotations.coco.json"};
    const std::string path = require_annotations(options, usual);
    const Json annotations = read_json(path);
    with_context(path, [&] { read(annotations, files); });
  }

  void add(size_t image, const Json& line) override {
    const Entry& entry = entries_[image];
    std::vector<CocoInstance> detections;
    for (const Json& object : line.at("objects")) {
      const std::optional<int> category = category_of(object);
      note_label(object.at("label"), category.has_value());
      if (!category) continue;
      const Box box = box_in(line, object, entry.size);
      CocoInstance& detection =
          detections.emplace_back(CocoInstance{*category, {box.x, box.y, box.width, box.height}});
      for (double& side : detection.box) side = std::round(side * 100) / 100;
      detection.area = detection.box[2] * detection.box[3];
      detection.score = object.at("score");
      if (object.contains("mask"))
        detection.mask = RunLengths(mask_in(line, object["mask"], entry.size), entry.size);
      has_masks_ = has_masks_ || object.contains("mask");
      if (results_path_.empty()) continue;
      Json result{{"image_id", entry.id},
                  {"category_id", *category},
                  {"bbox", detection.box},
                  {"score", detection.score}};
      if (object.contains("mask")) result["segmentation"] = detection.mask.to_json(entry.size);
      results_ += (results_.empty() ? "" : ",\n") + to_text(result);
    }
    std::ranges::stable_sort(detections, std::greater(), &CocoInstance::score);
    boxes_.add(entry.id, entry.truths, detections);
    masks_.add(entry.id, entry.truths, detections);
  }

  Json score() override {
    require_a_known_label();
    if (!results_path_.empty()) write_file(results_path_, "[" + results_ + "]\n");
    Json json{{"box", boxes_.figures()}};
    if (has_masks_) json["mask"] = masks_.figures();
    for (const auto& [category, precision] : boxes_.by_category())
      json["classes"][names_[category]] = precision;
    return json;
  }

 private:
  struct Entry {
    int64_t id;
    Size size;
    std::vector<CocoInstance> truths;
  };

  void read(const Json& annotations, const FileIndex& files) {
    for (const Json& category : annotations.at("categories")) {
      const int id = integer_in(category.at("id"));
      names_[id] = category.at("name");
      ids_[plain_label(category.at("name"))] = id;
    }
    std::map<std::string, const Json*> by_name;
    for (const Json& image : annotations.at("images"))
      by_name[stem_of(image.at("file_name"))] = &image;
    std::map<int64_t, size_t> places;
    for (const auto& [name, image] : by_name) {
      const Size size{integer_in(image->at("width")), integer_in(image->at("height"))};
      if (size.empty() || std::max(size.width, size.height) > max_side) {
        throw Error("{} is {}, but sides must be from 1 to {}", name, to_string(size), max_side);
      }
      const auto id = integer_in<int64_t>(image->at("id"));
      places[id] = images.size();
      images.push_back(files[name]);
      entries_.push_back({id, size, {}});
    }
    for (const Json& one : annotations.at("annotations")) {
      const auto place = places.find(integer_in<int64_t>(one.at("image_id")));
      if (place == places.end()) continue;
      const int category = integer_in(one.at("category_id"));
      if (!names_.contains(category))
        throw Error("an annotation has the category {}, which `categories` does not list",
                    category);
      Entry& entry = entries_[place->second];
      const auto box = one.at("bbox").get<std::array<double, 4>>();
      entry.truths.push_back({category, box, one.value("area", box[2] * box[3]),
                              RunLengths(one.value("segmentation", Json::array()), entry.size),
                              one.value("iscrowd", 0.F) != 0});
    }
  }

  /// Finds the category by name. For a model with no labels, class N is the Nth category.
  std::optional<int> category_of(const Json& object) const {
    const std::string label = object.at("label");
    if (const auto known = ids_.find(plain_label(label)); known != ids_.end()) return known->second;
    const auto index = parse_number<uint16_t>(label);
    return index && *index < names_.size() ? std::optional(std::next(names_.begin(), *index)->first)
                                           : std::nullopt;
  }

  std::string results_path_, results_;
  std::map<int, std::string> names_;
  std::map<std::string, int> ids_;
  std::vector<Entry> entries_;
  CocoScores boxes_{false}, masks_{true};
  bool has_masks_ = false;
};

}  // namespace

std::unique_ptr<Task> open_coco(const DataOptions& options) {
  return std::make_unique<Coco>(options);
}

}  // namespace npu
