// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <cmath>

#include "npu/base/yaml.h"
#include "npu/decode/registry.h"
#include "npu/image/image.h"
#include "npu/model/card.h"
#include "npu/model/labels.h"
#include "npu/model/search.h"
#include "npu/results/embedding.h"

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
    if (setting.find("stride")) grid->fail("give grid or stride, not both");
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

KeypointLayout parse_keypoints(const YamlValue& setting) {
  const std::vector<YamlValue> items = setting.items();
  if (items.size() != 2)
    setting.fail("expected the number of points and the values of each, such as [17, 3]");
  return {items[0].integer(0, 1000), items[1].integer(2, 3)};
}

std::vector<Column> parse_columns(const YamlValue& setting) {
  using enum Column;
  std::vector<Column> columns;
  for (const YamlValue& item : setting.items()) {
    const Column column = item.choice(column_names);
    if (column != skip && std::ranges::count(columns, column) > 0)
      item.fail(fmt::format("'{}' is given twice", item.text()));
    columns.push_back(column);
  }
  const auto has = [&](auto... wanted) {
    return ((std::ranges::count(columns, wanted) > 0) && ...);
  };
  if (!has(score) || has(x1, y1, x2, y2) == has(cx, cy, w, h))
    setting.fail("expected score, and either x1, y1, x2 and y2 or cx, cy, w and h");
  return columns;
}

Impostors parse_impostors(const YamlValue& setting) {
  std::vector<Impostors::Quantile> quantiles;
  for (const YamlValue& entry : setting.entries()) {
    const double share = parse_number<double>(entry.key()).value_or(0);
    if (share <= 0 || share >= 1) entry.fail("expected a share between 0 and 1, such as 0.001");
    quantiles.push_back({share, static_cast<float>(entry.number(-1, 1))});
  }
  try {
    return Impostors(std::move(quantiles));
  } catch (const Error& error) {
    setting.fail(error.what());
  }
}

/// Numbers with spaces between. A YAML list of thousands would slow every load of the card.
std::vector<float> parse_weights(const YamlValue& setting) {
  std::vector<float> weights;
  for (const std::string& word : split(setting.text(), " \n")) {
    const std::optional<double> weight = parse_number<double>(word);
    if (!weight || !(std::abs(*weight) <= 100))
      setting.fail("expected numbers from -100 to 100, with spaces between");
    weights.push_back(static_cast<float>(*weight));
  }
  return weights;
}

std::shared_ptr<const Nuisance> parse_nuisance(const YamlValue& setting) {
  setting.allow({"drift", "allowance", "traits"});
  const auto nuisance = std::make_shared<Nuisance>();
  nuisance->drift = parse_weights(setting.require("drift"));
  if (std::abs(normalise(nuisance->drift) - 1) > 0.05F)
    setting.require("drift").fail("expected a vector of length 1");
  nuisance->allowance = static_cast<float>(setting.require("allowance").number(0, 1));
  for (const YamlValue& trait : setting.require("traits").items()) {
    trait.allow({"offset", "weights"});
    nuisance->traits.push_back({parse_weights(trait.require("weights")),
                                static_cast<float>(trait.require("offset").number(-100, 100))});
    if (nuisance->traits.back().weights.size() != nuisance->drift.size())
      trait.fail(fmt::format("expected {} weights, as drift has", nuisance->drift.size()));
  }
  return nuisance;
}

}  // namespace

void parse_decoder(const YamlValue& section, Card& card) {
  DecoderSpec& decoder = card.decoder;
  // Any decoder's key is allowed, because npupostproc may be told to use another decoder.
  const std::vector<std::string> keys = all_decoder_keys();
  section.allow(keys);
  for (const std::string& key : keys) {
    if (const auto given = section.find(key)) decoder.given.insert_or_assign(key, *given);
  }
  const auto number = [&](const char* key, auto& field, double low = -1e30, double high = 1e30) {
    if (const auto given = section.find(key)) field = static_cast<float>(given->number(low, high));
  };
  const auto choice = [&](const char* key, auto& field, const auto& names) {
    if (const auto given = section.find(key)) field = given->choice(names);
  };
  number("threshold", decoder.threshold, 0, 1);
  number("nms-threshold", decoder.nms_threshold, 0, 1);
  number("landmark-scale", decoder.landmark_scale);
  number("scale", decoder.scale);
  number("offset", decoder.offset);
  choice("activation", decoder.activation,
         EnumNames<Activation, 3>{{"none", "sigmoid", "softmax"}});
  choice("units", decoder.units, EnumNames<Units, 2>{{"pixels", "fractions"}});
  choice("corners", decoder.corners, EnumNames<Corners, 2>{{"xyxy", "yxyx"}});
  choice("stage", decoder.stage, EnumNames<RcnnStage, 4>{{"whole", "proposals", "head", "mask"}});
  choice("blank", decoder.blank, EnumNames<Blank, 2>{{"first", "last"}});
  number("pixel-threshold", decoder.pixel_threshold, 0.01, 1);
  number("expansion", decoder.expansion, 0, 10);
  if (const auto given = section.find("background")) decoder.background = given->boolean();
  if (const auto given = section.find("angle")) decoder.angle = given->boolean();
  if (const auto given = section.find("keypoints")) decoder.keypoints = parse_keypoints(*given);
  if (const auto given = section.find("columns")) decoder.columns = parse_columns(*given);
  if (const auto given = section.find("type")) decoder.type = lower(given->text());
  if (const auto given = section.find("impostors")) decoder.impostors = parse_impostors(*given);
  if (const auto given = section.find("nuisance")) decoder.nuisance = parse_nuisance(*given);
  if (const auto given = section.find("top-k")) decoder.top_k = given->integer(0, 1'000'000);
  if (const auto given = section.find("outputs")) decoder.outputs = given->texts();
  if (const auto given = section.find("variances")) {
    const Point both = pair_of(*given, 1e-6, 1e6);
    decoder.variances = {both.x, both.y};
  }
  if (const auto given = section.find("anchors")) {
    decoder.anchors.clear();
    for (const YamlValue& level : given->items()) decoder.anchors.push_back(parse_level(level));
  }
  if (const auto given = section.find("labels")) {
    card.labels_file = {};
    decoder.labels.clear();
    if (given->is_text()) {
      decoder.labels = read_labels(locate({given->text(), "", ""}, card.folder));
    } else if (given->is_list() || !given->find("name")) {
      decoder.labels = labels_in(*given);
    } else {
      card.labels_file = ModelFile::parse(*given);
    }
  }
}

}  // namespace npu
