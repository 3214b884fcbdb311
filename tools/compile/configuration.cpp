// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/configuration.h"

#include <algorithm>
#include <filesystem>

#include "npu/base/text.h"

namespace npu {

void Configuration::set(const std::string& key, std::string_view value, size_t line) {
  entries_[lower(trim(key))] = {std::string(trim(value)), line};
}

std::string Configuration::text(const std::string& key, const std::string& otherwise) const {
  return has_key(key) && !entries_.at(key).value.empty() ? entries_.at(key).value : otherwise;
}

std::string Configuration::require(const std::string& key) const {
  if (!has_key(key)) throw Error("{}: the key '{}' is missing", path_, key);
  if (!has_value(key)) fail(key, "a value");
  return text(key);
}

std::string Configuration::one_of(const std::string& key, const std::vector<std::string>& words,
                                  const std::string& otherwise) const {
  std::string word = lower(otherwise.empty() ? require(key) : text(key, otherwise));
  if (std::ranges::count(words, word) == 0) fail(key, "one of " + join(words));
  return word;
}

std::array<float, 4> Configuration::channels(const std::string& key) const {
  const std::vector<std::string> words = split(require(key), " \t\n:,[]");
  if (words.size() != 1 && words.size() != 3) fail(key, "one number, or three");
  std::array<float, 4> values{};
  for (size_t i = 0; i < 3; ++i) {
    const std::optional<float> value = parse_number<float>(words[i % words.size()]);
    if (!value) fail(key, "one number, or three");
    values[i] = *value;
  }
  return values;
}

std::array<float, 4> Configuration::reciprocals(const std::string& key) const {
  std::array<float, 4> values = channels(key);
  for (float& value : std::span(values).first(3)) {
    if (value == 0) fail(key, "a number other than 0");
    value = 1 / value;
  }
  return values;
}

Size Configuration::size_in_shape(const std::string& key, std::optional<Layout> layout) const {
  const std::vector<std::string> sides = split(lower(text(key)), " ,[]x");
  if (sides.empty()) return {};
  Size size;
  if (sides.size() == 3 || sides.size() == 4) {
    const size_t width = sides.size() - (layout == Layout::nhwc ? 2 : 1);
    size = {parse_number<int>(sides[width]).value_or(0),
            parse_number<int>(sides[width - 1]).value_or(0)};
  }
  if (size.empty()) fail(key, "the shape of one picture, such as 1 by 3 by 224 by 224");
  return size;
}

void Configuration::fail(const std::string& key, const std::string& expected) const {
  const size_t line = entries_.at(key).line;
  throw Error("{}{}: {} is '{}'. Expected {}.", path_, line > 0 ? fmt::format(":{}", line) : "",
              key, text(key), expected);
}

std::string base_name(std::string path) {
  std::ranges::replace(path, '\\', '/');
  return std::filesystem::path(path).filename();
}

}  // namespace npu
