// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <string>
#include <vector>

#include "npu/base/file.h"

namespace npu {

/// The Python modules in hw/, and the other text files in each hw/NAME/compiler.
std::span<const BuiltInFile> driver_files();
std::span<const BuiltInFile> vendor_files();

/// A vendor's compiler and simulator: Python packages in an environment of their own. It is read
/// from hw/NAME/compiler/NAME.yaml.
struct Toolchain {
  std::string name;
  std::string terms;           ///< Whose terms its use is under.
  std::string extension;       ///< Of the files that its simulator runs.
  bool takes_options = false;  ///< Whether its simulator takes a card's `options`.
  std::vector<std::string> conda_wanted, pip_wanted;
  /// These two are all that is downloaded, with hashes. scripts/pin makes them from the lists
  /// above.
  std::map<std::string, std::string> conda_packages;  ///< The SHA-256 of each NAME=VERSION=BUILD.
  std::string pip_requirements;

  static const std::vector<Toolchain>& all();
  /// Throws if there is none of that name.
  static const Toolchain& find(std::string_view name);

  /// The vendor's main package, with its pinned version.
  const std::string& package() const { return pip_wanted.at(0); }
  /// The environment variable with which the user points to an installation of their own.
  std::string variable() const;
  /// The value of variable(), or an empty string.
  std::string users_command() const;
  /// Where `gst-npu toolchains install` puts it.
  std::string folder() const;
  /// The file in folder() that an installation writes last, and the text that it must have.
  std::string receipt_path() const;
  std::string receipt() const;

  bool is_installed() const;
  bool is_available() const { return !users_command().empty() || is_installed(); }
  /// The command that starts the Python in folder().
  std::vector<std::string> own_python() const;
  /// The command that starts its Python. Throws unless it is available.
  std::vector<std::string> python() const;
};

}  // namespace npu
