// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "npu/base/error.h"
#include "npu/base/text.h"

namespace npu {

/// The spellings of an enumeration whose values count up from 0.
template <class Enum, size_t count>
struct EnumNames {
  std::array<std::string_view, count> spellings;

  std::string_view of(Enum value) const { return spellings.at(static_cast<size_t>(value)); }

  /// Ignores letter case. Throws if the word is not one of the spellings.
  Enum parse(std::string_view word) const {
    const std::string wanted = lower(trim(word));
    for (size_t i = 0; i < count; ++i) {
      if (spellings[i] == wanted) return static_cast<Enum>(i);
    }
    throw Error("'{}' is not known. {}", word,
                suggest(wanted, {spellings.begin(), spellings.end()}));
  }
};

}  // namespace npu
