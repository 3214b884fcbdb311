// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace npu {

/// The project's one error type. Its message is for the user: it names the file or value, what was
/// expected and what to do.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Calls `work`, and puts `subject` in front of the message of anything that it throws.
template <class Work>
auto with_context(const std::string& subject, const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    throw Error("{}: {}", subject, error.what());
  }
}

}  // namespace npu
