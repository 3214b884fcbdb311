// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/model/labels.h"

#include "npu/base/file.h"

namespace npu {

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
