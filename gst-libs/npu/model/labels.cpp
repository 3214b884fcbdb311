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
  const std::string text = read_text(path), name = lower(path);
  // JSON is also YAML, so a list or a mapping is read whatever the file is called.
  const std::string_view trimmed = trim(text);
  if (name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json") ||
      trimmed.starts_with('{') ||
      (trimmed.starts_with('[') && trimmed.ends_with(']') && text.find(',') != std::string::npos)) {
    const YamlValue top = YamlValue::parse(text, path);
    return labels_in(top.is_list() || top.find("0") ? top : top.require("names"));
  }
  std::vector<std::string> labels = split(text, "\n");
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
