// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/model/decoder_spec.h"

#include <cmath>

#include "npu/base/file.h"
#include "npu/base/yaml.h"
#include "npu/image/image.h"
#include "npu/model/search.h"

namespace npu {
namespace {

/// One number for both, or two.
Point pair_of(const YamlValue& setting, double low, double high) {
  const std::vector<YamlValue> items = setting.items();
  if (items.empty() || items.size() > 2) setting.fail("expected one number, or two");
  return {static_cast<float>(items.front().number(low, high)),
          static_cast<float>(items.back().number(low, high))};
}

AnchorLevel parse_level(const YamlValue& setting) {
  setting.allow({"stride", "grid", "sizes", "ratios"});
  AnchorLevel level;
  if (const auto grid = setting.find("grid")) {
    const Point sides = pair_of(*grid, 1, max_side);
    level.grid = {static_cast<int>(sides.x), static_cast<int>(sides.y)};
  } else {
    level.stride = setting.require("stride").integer(1, max_side);
  }
  const auto ratios = setting.find("ratios");
  for (const float ratio : ratios ? ratios->numbers() : std::vector{1.F}) {
    if (ratio <= 0) ratios->fail("they must be above 0");
    for (const YamlValue& size : setting.require("sizes").items()) {
      const Point sides = pair_of(size, 0.01, 10 * max_side);
      level.sizes.push_back({sides.x / std::sqrt(ratio), sides.y * std::sqrt(ratio)});
    }
  }
  if (level.sizes.empty() || level.sizes.size() > 256)
    setting.fail("expected 1 to 256 anchors in a cell");
  return level;
}

/// A list, or a mapping whose keys count from 0.
std::vector<std::string> labels_in(const YamlValue& setting) {
  if (setting.is_list()) return setting.texts();
  std::vector<std::string> labels;
  for (const YamlValue& entry : setting.entries()) {
    if (parse_number<size_t>(entry.key()) != labels.size())
      entry.fail(fmt::format("expected the class {}", labels.size()));
    labels.push_back(entry.text());
  }
  return labels;
}

}  // namespace

ModelFile ModelFile::parse(const YamlValue& setting) {
  if (setting.is_text()) return {setting.text(), "", ""};
  setting.allow({"name", "url", "sha256"});
  const std::vector<std::string> names = setting.require("name").texts();
  if (names.empty()) setting.fail("expected a name");
  ModelFile file{names[0], "", "", {names.begin() + 1, names.end()}};
  if (const auto url = setting.find("url")) file.url = url->text();
  if (setting.find("sha256") || !file.url.empty()) {
    const YamlValue sum = setting.require("sha256");
    file.sha256 = lower(sum.text());
    if (file.sha256.size() != 64 ||
        file.sha256.find_first_not_of("0123456789abcdef") != std::string::npos) {
      sum.fail("expected 64 hexadecimal digits");
    }
  }
  return file;
}

void DecoderSpec::parse(const YamlValue& section, const std::string& folder) {
  section.allow({"type", "threshold", "nms-threshold", "top-k", "labels", "outputs",
                 "landmark-scale", "scale", "offset", "activation", "units", "corners", "anchors",
                 "variances", "background", "stage"});
  const auto number = [&](const char* key, auto& field, double low = -1e30, double high = 1e30) {
    if (const auto given = section.find(key)) field = static_cast<float>(given->number(low, high));
  };
  const auto choice = [&](const char* key, auto& field, const auto& names) {
    if (const auto given = section.find(key)) field = given->choice(names);
  };
  number("threshold", threshold, 0, 1);
  number("nms-threshold", nms_threshold, 0, 1);
  number("landmark-scale", landmark_scale);
  number("scale", scale);
  number("offset", offset);
  choice("activation", activation, EnumNames<Activation, 3>{{"none", "sigmoid", "softmax"}});
  choice("units", units, EnumNames<Units, 2>{{"pixels", "fractions"}});
  choice("corners", corners, EnumNames<Corners, 2>{{"xyxy", "yxyx"}});
  choice("stage", stage, EnumNames<RcnnStage, 4>{{"whole", "proposals", "head", "mask"}});
  choice("background", background, EnumNames<bool, 2>{{"false", "true"}});
  if (const auto given = section.find("type")) type = lower(given->text());
  if (const auto given = section.find("top-k")) top_k = given->integer(0, 1'000'000);
  if (const auto given = section.find("outputs")) outputs = given->texts();
  if (const auto given = section.find("variances")) {
    const Point both = pair_of(*given, 1e-6, 1e6);
    variances = {both.x, both.y};
  }
  if (const auto given = section.find("anchors")) {
    anchors.clear();
    for (const YamlValue& level : given->items()) anchors.push_back(parse_level(level));
  }
  if (const auto given = section.find("labels")) {
    labels_file = {};
    labels.clear();
    if (given->is_text()) {
      labels = read_labels(locate({given->text(), "", ""}, folder));
    } else if (given->is_list() || given->find("0")) {
      labels = labels_in(*given);
    } else {
      labels_file = ModelFile::parse(*given);
    }
  }
}

std::vector<std::string> read_labels(const std::string& path) {
  if (lower(path).ends_with(".yaml") || lower(path).ends_with(".yml"))
    return labels_in(YamlValue::parse(read_text(path), path).require("names"));
  std::vector<std::string> labels = split(read_text(path), "\n");
  if (labels.empty()) throw Error("{} holds no labels. Expected one on each line.", path);
  for (std::string& label : labels) {
    if (label.size() > 10 && label[0] == 'n' && label.find_first_not_of("0123456789", 1) == 9) {
      label = trim(label.substr(10, label.find(',', 10) - 10));
    }
  }
  return labels;
}

std::vector<std::string> parse_label_map(const std::string& text) try {
  return labels_in(YamlValue::parse(text, ""));
} catch (const Error&) {
  return {};
}

}  // namespace npu
