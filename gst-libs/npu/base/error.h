// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <fmt/core.h>
#if FMT_VERSION < 90000
// Before version 9, this header cannot be included once a string has been formatted.
#include <fmt/format.h>
#endif

#include <stdexcept>
#include <string>
#include <utility>

namespace npu {

/// What went wrong, in terms that an application can react to. The plugin turns each kind into a
/// GStreamer error domain and code.
enum class ErrorKind {
  unspecified,
  not_found,     ///< A file, model or device does not exist.
  open_read,     ///< The file exists, but is unreadable or damaged.
  open_write,    ///< A file cannot be created or opened for writing.
  write,         ///< A write failed.
  no_space,      ///< A write failed because the disk is full.
  settings,      ///< A property, card or configuration file has a wrong value.
  format,        ///< The frames or tensors are not of the kind that is needed.
  library_init,  ///< A module, runtime or model cannot be loaded.
  library_run,   ///< A runtime failed or hung while it ran a model.
};

/// The project's only exception. Its message is for the user: it names the file or value, says
/// what was expected, and says what to do.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  Error(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), kind_(kind) {}
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : Error(ErrorKind::unspecified, format, std::forward<Args>(args)...) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

/// The exception's own kind, or `otherwise` if it has none.
inline ErrorKind kind_of(const std::exception& exception,
                         ErrorKind otherwise = ErrorKind::unspecified) {
  const auto* error = dynamic_cast<const Error*>(&exception);
  return error && error->kind() != ErrorKind::unspecified ? error->kind() : otherwise;
}

/// Calls `work`, and gives `default_kind` to an exception that has no kind.
template <class Work>
auto with_kind(ErrorKind default_kind, const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    throw Error(kind_of(error, default_kind), "{}", error.what());
  }
}

/// Calls `work`. If that throws, this throws an Error whose message begins with `subject`, and
/// whose kind is `default_kind` unless the exception had one.
template <class Work>
auto with_context(const std::string& subject, ErrorKind default_kind, const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    throw Error(kind_of(error, default_kind), "{}: {}", subject, error.what());
  }
}

template <class Work>
auto with_context(const std::string& subject, const Work& work) {
  return with_context(subject, ErrorKind::unspecified, work);
}

}  // namespace npu
