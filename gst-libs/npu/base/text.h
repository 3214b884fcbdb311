// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npu {

std::string_view trim(std::string_view text);

/// ASCII lower case, whatever the locale.
std::string lower(std::string_view text);

/// The trimmed pieces between any of `separators`; empty ones are left out.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// Every line, trimmed, so that index + 1 is the line's number.
std::vector<std::string> lines(std::string_view text);

std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

/// "Did you mean ...?" if one of `known` is close to `word`, else a list of them all.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

/// Parses all of `text` as a finite number, in the C locale. Returns nullopt on failure.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  if (!std::isfinite(static_cast<double>(value))) return std::nullopt;
  return value;
}

}  // namespace npu
