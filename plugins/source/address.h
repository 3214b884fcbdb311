// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <optional>
#include <string>

namespace npu {

/// What the `uri` of an npusrc names.
struct SourceAddress {
  enum class Kind {
    file,
    folder,
    stream,  ///< A device, or anything on a network.
  };
  struct Login {
    std::string user, password;

    bool operator==(const Login&) const = default;
  };

  Kind kind = Kind::stream;
  /// A path, or a stream's URI without its login, because GStreamer's elements log their URIs.
  std::string location;
  std::optional<Login> login;
  std::string shown;  ///< For messages. It has no secrets.

  /// Throws if there is no such file. A password may be percent-encoded, or written as it is.
  static SourceAddress parse(const std::string& uri);

  bool is_http() const { return location.starts_with("http"); }
};

}  // namespace npu
