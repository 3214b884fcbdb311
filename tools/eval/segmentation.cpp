// SPDX-License-Identifier: LGPL-2.1-or-later
// Mean intersection over union, against VOC's label images or Cityscapes'.
#include <algorithm>
#include <numeric>
#include <set>

#include "eval/task.h"
#include "media/photograph.h"
#include "npu/base/file.h"
#include "npu/base/text.h"

namespace npu {
namespace {

constexpr uint8_t ignored = 255;

const std::vector<std::string> voc_classes = split(
    "background,aeroplane,bicycle,bird,boat,bottle,bus,car,cat,chair,cow,diningtable,dog,horse,"
    "motorbike,person,pottedplant,sheep,sofa,train,tvmonitor",
    ",");
const std::vector<std::string> city_classes = split(
    "road,sidewalk,building,wall,fence,pole,traffic light,traffic sign,vegetation,terrain,sky,"
    "person,rider,car,truck,bus,train,motorcycle,bicycle",
    ",");
/// The numbers of `city_classes` in the labelIds images.
constexpr std::array city_ids{7,  8,  11, 12, 13, 17, 19, 20, 21, 22,
                              23, 24, 25, 26, 27, 28, 31, 32, 33};

/// VOC's palette spreads the bits of an index over red, green and blue, from the top bit down. Some
/// copies store the index itself as a grey. The palette's only greys are 0 and 128.
uint8_t voc_index(Pixel colour) {
  if (colour[0] == colour[1] && colour[1] == colour[2] && colour[0] != 128) return colour[0];
  int index = 0;
  for (int bit = 0; bit < 8; ++bit) index |= (colour[bit % 3] >> (7 - bit / 3) & 1) << bit;
  return index;
}

uint8_t city_index(Pixel colour) {
  const auto* const found = std::ranges::find(city_ids, colour[0]);
  return found == city_ids.end() ? ignored : found - city_ids.begin();
}

class SemanticSegmentation : public Task {
 public:
  explicit SemanticSegmentation(const DataOptions& options) {
    const FileIndex pictures(options.folder),
        labels(require_annotations(options, {"SegmentationClass", "gtFine/val"}), ".png");
    const std::string list = options.folder + "/ImageSets/Segmentation/val.txt";
    const std::vector<std::string> listed =
        is_file(list) ? split(read_text(list), "\n") : std::vector<std::string>();
    const std::set<std::string> wanted(listed.begin(), listed.end());
    for (const auto& [name, path] : labels.all()) {
      const size_t mark = name.find("_gtFine_");
      city_ = mark != std::string::npos;
      if (city_ ? !name.ends_with("_labelIds") : !wanted.empty() && !wanted.contains(name))
        continue;
      images.push_back(pictures[city_ ? name.substr(0, mark) + "_leftImg8bit" : name]);
      if (images.back() == path) throw Error("there is no photograph for {}", path);
      truths_.push_back(path);
    }
  }

  void add(size_t image, const Json& line) override {
    const Json attributes = line.value("attributes", Json::object());
    const auto found = std::ranges::find_if(
        attributes, [](const Json& one) { return one.contains("areas") && one.contains("mask"); });
    if (found == attributes.end())
      throw Error("it holds no segmentation. That takes such a model, and npupublish masks=true.");
    // Match classes by name where possible, whatever their numbers in the model.
    std::array<uint8_t, 256> as_class{};
    std::iota(as_class.begin(), as_class.end(), 0);
    for (const Json& area : found->at("areas")) {
      const auto named = std::ranges::find(names(), plain_label(area.at("label")), plain_label);
      if (named != names().end()) as_class.at(area.at("index")) = named - names().begin();
    }
    const Colours truth =
        with_context(truths_[image], [&] { return read_colours(truths_[image]); });
    const std::vector<uint8_t> predicted = mask_in(line, found->at("mask"), truth.size);
    for (size_t i = 0; i < predicted.size(); ++i) {
      const uint8_t right = city_ ? city_index(truth.pixels[i]) : voc_index(truth.pixels[i]),
                    guess = as_class[predicted[i]];
      if (right == ignored) continue;
      ++union_[right];
      ++(guess == right ? intersection_ : union_)[guess];
      ++pixels_;
    }
  }

  Json score() override {
    Json classes = Json::object();
    double sum = 0;
    for (size_t i = 0; i < ignored; ++i) {
      if (union_[i] == 0) continue;
      classes[i < names().size() ? names()[i] : std::to_string(i)] = intersection_[i] / union_[i];
      sum += intersection_[i] / union_[i];
    }
    return {{"miou", sum / static_cast<double>(std::max<size_t>(1, classes.size()))},
            {"pixel_accuracy", std::accumulate(intersection_.begin(), intersection_.end(), 0.0) /
                                   std::max(1.0, pixels_)},
            {"classes", classes}};
  }

 private:
  const std::vector<std::string>& names() const { return city_ ? city_classes : voc_classes; }

  bool city_ = false;
  std::vector<std::string> truths_;
  std::array<double, 256> intersection_{}, union_{};
  double pixels_ = 0;
};

}  // namespace

std::unique_ptr<Task> open_segmentation(const DataOptions& options) {
  return std::make_unique<SemanticSegmentation>(options);
}

}  // namespace npu
