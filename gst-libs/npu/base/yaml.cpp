// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/yaml.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

namespace npu {
namespace {

std::string canonical(const std::string& key) {
  std::string result = lower(key);
  std::ranges::replace(result, '_', '-');
  return result;
}

}  // namespace

YamlValue::YamlValue(const YAML::Node& node, std::string origin, std::string key, int line)
    : node_(std::make_shared<YAML::Node>(node)),
      origin_(std::move(origin)),
      key_(std::move(key)),
      line_(line) {}

YamlValue YamlValue::parse(const std::string& text, const std::string& origin) {
  // The parser needs a few hundred bytes of memory for each byte of text.
  if (text.size() > 1 << 20)
    throw Error(ErrorKind::settings, "{} is over the limit of 1 MiB for YAML", origin);
  try {
    return {YAML::Load(text), origin, "", 1};
  } catch (const YAML::DeepRecursion& error) {
    throw Error(ErrorKind::settings, "{} is nested past the limit of {}", origin, error.depth());
  } catch (const YAML::Exception& error) {
    throw Error(ErrorKind::settings, "{}:{}: this is not valid YAML: {}{}", origin,
                error.mark.line + 1, error.msg,
                text.find("\n\t") == std::string::npos
                    ? ""
                    : ". The file is indented with a tab, and YAML needs spaces.");
  }
}

bool YamlValue::is_text() const { return node_->IsScalar(); }

bool YamlValue::is_list() const { return node_->IsSequence(); }
bool YamlValue::is_mapping() const { return node_->IsMap(); }

void YamlValue::allow(const std::vector<std::string>& keys) const {
  for (const YamlValue& entry : entries()) {
    const std::string key = canonical(entry.key_);
    if (std::ranges::find(keys, key) == keys.end()) {
      entry.fail("there is no such key here. " + suggest(key, keys));
    }
  }
}

void YamlValue::check_version(int newest) const {
  const auto version = find("version");
  if (version && version->integer(1, 1'000'000) > newest) {
    version->fail(fmt::format("this gst-npu reads up to version {}, not {}. Upgrade it.", newest,
                              version->text()));
  }
}

std::optional<YamlValue> YamlValue::find(const std::string& key) const {
  for (const YamlValue& entry : entries()) {
    if (canonical(entry.key_) == key) return entry;
  }
  return std::nullopt;
}

YamlValue YamlValue::require(const std::string& key) const {
  if (auto entry = find(key)) return *entry;
  fail(fmt::format("the key '{}' is missing", key));
}

std::vector<YamlValue> YamlValue::entries() const {
  if (node_->IsNull()) return {};
  if (!node_->IsMap()) fail("expected lines of the form 'key: value'");
  std::vector<YamlValue> result;
  std::set<std::string> seen;
  for (const auto& pair : *node_) {
    result.push_back({pair.second, origin_, pair.first.Scalar(), pair.first.Mark().line + 1});
    if (!seen.insert(canonical(result.back().key_)).second) result.back().fail("it is given twice");
  }
  return result;
}

std::vector<YamlValue> YamlValue::items() const {
  if (!is_list()) return {*this};
  std::vector<YamlValue> result;
  for (const YAML::Node& item : *node_) {
    result.push_back({item, origin_, key_, std::max(line_, item.Mark().line + 1)});
  }
  return result;
}

std::string YamlValue::text() const {
  if (!is_text()) fail("expected a single value");
  return node_->Scalar();
}

bool YamlValue::boolean() const {
  bool value = false;
  if (!YAML::convert<bool>::decode(*node_, value)) fail("expected true or false");
  return value;
}

double YamlValue::number(double low, double high) const {
  const auto value = parse_number<double>(text());
  if (!value) fail(fmt::format("expected a number such as 0.5, not '{}'", text()));
  if (*value < low || *value > high) {
    fail(fmt::format("expected a number from {} to {}, not {}", low, high, text()));
  }
  return *value;
}

int YamlValue::integer(int low, int high) const {
  const double value = number(low, high);
  if (value != std::floor(value)) fail(fmt::format("expected a whole number, not {}", text()));
  return static_cast<int>(value);
}

std::vector<float> YamlValue::numbers() const {
  std::vector<float> result;
  for (const YamlValue& item : items()) result.push_back(static_cast<float>(item.number()));
  return result;
}

std::vector<std::string> YamlValue::texts() const {
  std::vector<std::string> result;
  for (const YamlValue& item : items()) result.push_back(item.text());
  return result;
}

void YamlValue::fail(const std::string& message) const {
  throw Error(ErrorKind::settings, "{}:{}: {}{}", origin_, line_, key_.empty() ? "" : key_ + ": ",
              message);
}

}  // namespace npu
